"""The whole job on simulated scenes, offline."""

from pathlib import Path

from asc_keras.data.folders import RUN_SCENES
from asc_keras.data.simulated import simulate_scenes
from asc_keras.files import PathLike, as_path
from asc_keras.locks import folder_lock
from asc_keras.progress import log
from asc_keras.workflows.runs import Run, require_claimable
from asc_keras.workflows.train import train

QUICKSTART_FOLDER = "runs/quickstart"


def quickstart(out: PathLike = QUICKSTART_FOLDER) -> Run:
    """Simulate ten scenes into `out/scenes`, then train and score the default system on them in `out`."""
    require_claimable(as_path(out), {})
    with folder_lock(as_path(out)):
        log.info("Simulating ten scenes.")
        clips = simulate_scenes(scenes_folder(out))
    return train(clips, out)


def scenes_folder(out: PathLike) -> Path:
    return as_path(out) / RUN_SCENES
