"""The whole job on simulated scenes, offline."""

from pathlib import Path

from asc_keras.data.simulated import simulate_scenes
from asc_keras.files import PathLike
from asc_keras.progress import log
from asc_keras.workflows.runs import Run
from asc_keras.workflows.train import train

QUICKSTART_FOLDER = "runs/quickstart"


def quickstart(out: PathLike = QUICKSTART_FOLDER) -> Run:
    """Simulate ten scenes into `out/scenes`, then train and score the default system on them in `out`."""
    log.info("Simulating ten scenes.")
    return train(simulate_scenes(scenes_folder(out)), out)


def scenes_folder(out: PathLike) -> Path:
    return Path(out) / "scenes"
