"""What a notebook's set-up cell does: pick the device, reach Drive, and choose data and a working folder."""

import importlib.util
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.audio.decoding import load_audio
from asc_keras.data.datasets import dataset_names
from asc_keras.data.simulated import SCENE_NAMES, simulate_scene, simulate_scenes
from asc_keras.features.drive import is_drive_link
from asc_keras.features.precomputed import holds_stacks
from asc_keras.features.store import FeatureStore
from asc_keras.files import PathLike, short_digest
from asc_keras.progress import log
from asc_keras.systems.system import System
from asc_keras.systems.table import get_system
from asc_keras.workflows.experiments.quick import quick_system
from asc_keras.workflows.features import opened, shared_stores

DRIVE = Path("/content/drive")
WORK_FOLDER = "asc_keras_work"
SIMULATED = "simulated"


@dataclass
class Workspace:
    """The data and the folder that notebooks share, so that none repeats another's work."""

    data: str
    folder: Path
    quick: bool

    @cached_property
    def source(self) -> pd.DataFrame | FeatureStore:
        """The clips, or the store if the data is one."""
        return simulate_scenes(self.folder / "scenes") if self.data == SIMULATED else opened(self.data)

    @property
    def clips(self) -> pd.DataFrame:
        return self.source if isinstance(self.source, pd.DataFrame) else self.source.clips

    def features(self, system: str | System = "default") -> FeatureStore:
        """The system's store, in the place where experiments in this folder look for it."""
        return shared_stores([get_system(system)], self.source, self.folder / "features")[0]

    def system(self, system: str | System) -> System:
        """The system at full length, or in the quick setting."""
        return quick_system(system) if self.quick else get_system(system)

    def example(self, number: int = 0) -> tuple[np.ndarray, int, str]:
        """The waveform, sample rate and label of a clip, from another class for each `number`."""
        clips = self.clips
        if "path" in clips and not holds_stacks(clips):
            firsts = clips[clips["path"] != ""].drop_duplicates("scene_label")
            if len(firsts):
                clip = firsts.iloc[number % len(firsts)]
                waveform, rate = load_audio(clip["path"])
                start = 0 if pd.isna(clip.get("start")) else round(clip["start"] * rate)
                end = None if pd.isna(clip.get("end")) else round(clip["end"] * rate)
                return waveform[:, start:end][:, : 10 * rate], rate, clip["scene_label"]
        log.info("This data has no audio files at hand, so the example is simulated.")
        scene = SCENE_NAMES[number % len(SCENE_NAMES)]
        return simulate_scene(scene, sample_rate=16_000), 16_000, f"{scene} (simulated)"

    def path(self, path: PathLike) -> Path:
        """`MyDrive/...` as the path that it has on Colab, with Drive mounted."""
        return Path(_reached(str(path)))


def set_up(
    data: PathLike = SIMULATED, *, full_length: bool = False, folder: PathLike | None = None
) -> Workspace:
    """Choose the device and back end, mount Drive if it is needed, and print what was chosen.

    `data` is "simulated" or any source; `MyDrive/...` is on Drive. Work is kept in `folder`, by default
    `asc_keras_work/<data>`: on Colab that is on Drive, which outlasts the runtime, unless the work is a
    quick try on simulated scenes.
    """
    from asc_keras.training.devices import choose_device

    warnings.filterwarnings("ignore", "IProgress not found")  # from other libraries' bars, which never show
    data = _reached(str(data).strip()) or SIMULATED
    if folder is None:
        lasting = _on_colab() and (data != SIMULATED or full_length)
        folder = f"{'MyDrive/' * lasting}{WORK_FOLDER}/{_short_name(data)}"
    workspace = Workspace(data, Path(_reached(str(folder))).resolve(), not full_length)
    simulated = "simulated scenes, on which scores are no evidence of accuracy"
    print(
        f"Device:  {choose_device()}",
        f"Data:    {simulated if data == SIMULATED else data}",
        f"Recipes: {'full length' if full_length else 'quick: narrow networks, short crops, few epochs'}",
        f"Folder:  {workspace.folder}",
        sep="\n",
    )
    return workspace


def _short_name(data: str) -> str:
    if data in (SIMULATED, *dataset_names()):
        return data
    if is_drive_link(data):
        return f"link-{short_digest(data)[:6]}"
    path = Path(data).expanduser().resolve()
    return f"{path.stem}-{short_digest(path)[:6]}"


def _on_colab() -> bool:
    return bool(importlib.util.find_spec("google") and importlib.util.find_spec("google.colab"))


def _reached(path: str) -> str:
    on_drive = re.fullmatch(r"(?:(?:/content/)?drive/)?((?:MyDrive|Shareddrives)(?:/.*)?)", path)
    if not (on_drive and _on_colab()):
        return path
    if not (DRIVE / "MyDrive").is_dir():
        importlib.import_module("google.colab.drive").mount(str(DRIVE))
    return str(DRIVE / on_drive[1])
