"""What a demo shows: its models and its example sounds."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asc_keras import limits
from asc_keras.audio.decoding import Block
from asc_keras.audio.waveforms import convert
from asc_keras.data.simulated import simulate_scene
from asc_keras.files import PathLike
from asc_keras.inference.classifier import SceneClassifier, audio_blocks
from asc_keras.inference.loading import MODEL_NAME, load_classifier
from asc_keras.inference.timeline_audio import excerpt
from asc_keras.progress import log
from asc_keras.workflows.quickstart import QUICKSTART_FOLDER, quickstart
from asc_keras.workflows.runs import Run

UPLOAD_MEGABYTES = 100
HEARD_MINUTES = 30  # a small file can hold days of audio
EXAMPLE_SECONDS = 10
MOST_EXAMPLES = 12
_SIMULATED = ("street_traffic", "tram", "airport", "park")
_UNHEARD_LOCATION = 100  # the quickstart trains on the first few


@dataclass(frozen=True, eq=False)
class Sound:
    """A file, or a waveform with its `sample_rate`. Visitors see only its `name`."""

    name: str
    audio: Any
    sample_rate: int | None = None

    def blocks(self, start: float = 0, seconds: float = 60 * HEARD_MINUTES) -> Iterator[Block]:
        return excerpt(audio_blocks(self.audio, self.sample_rate), start, seconds)

    def clip(self, start: float = 0) -> Block:
        """Ten seconds at most, in memory."""
        waveforms, rates = zip(*self.blocks(start, EXAMPLE_SECONDS), strict=True)
        return np.concatenate(waveforms, axis=1), rates[0]


def open_models(models: Any) -> dict[str, SceneClassifier]:
    """Classifiers by name, from one model, a list, or a mapping of names; from none, the quickstart's."""
    if isinstance(models, str | os.PathLike | SceneClassifier | Run):
        models = [models]
    models = models or [_quickstart_model()]
    opened: dict[str, SceneClassifier] = {}
    for given, model in models.items() if isinstance(models, Mapping) else [("", one) for one in models]:
        model = model.model_path if isinstance(model, Run) else model
        classifier, name = load_classifier(model), given or _name(model)
        _ = classifier.settings  # refuses a model that takes no audio
        opened[f"{name} ({len(opened) + 1})" if name in opened else name] = classifier
    return opened


def open_examples(files: PathLike | Iterable[PathLike], sample_rate: int) -> list[Sound]:
    """The start of each file, at one rate. Without files, simulated scenes: no recording is shown unasked."""
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    limits.require_at_most(len(paths), MOST_EXAMPLES, "The number of examples")
    if not paths:
        return [_simulated(scene, sample_rate) for scene in _SIMULATED]
    return [
        Sound(path.name, convert(*Sound(path.name, path).clip(), to_rate=sample_rate), sample_rate)
        for path in paths
    ]


def _simulated(scene: str, sample_rate: int) -> Sound:
    waveform = simulate_scene(
        scene, location=_UNHEARD_LOCATION, seconds=EXAMPLE_SECONDS, sample_rate=sample_rate
    )
    return Sound(f"{scene.replace('_', ' ')} (simulated)", waveform, sample_rate)


def _quickstart_model() -> Path:
    path = Path(QUICKSTART_FOLDER) / MODEL_NAME
    log.info("No model was named, so the quickstart's is used: %s. It knows simulated scenes only.", path)
    return path if path.exists() else quickstart().model_path


def _name(model: PathLike | SceneClassifier) -> str:
    if isinstance(model, SceneClassifier):
        return model.card.system or "model"
    path = Path(model).absolute()
    path = path.parent if path.name == MODEL_NAME else path
    return f"{path.parent.name}/{path.name}" if path.name.startswith("fold-") else path.name
