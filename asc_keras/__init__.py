"""Acoustic scene classification with Keras.

Spectrograms are `(bands, frames, channels)`, batches `(batch, bands, frames, channels)`, and waveforms
`(channels, samples)`. Names load on first use, so TensorFlow starts only when something needs it.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "models": "models",
    "plots": "reporting.plots",
    "augmentations": "features.augmentations",
    "deformations": "audio.deformations",
}
_NAMES = {
    "errors": "AscError InputError AudioError DownloadError TrainingError",
    "audio.decoding": "load_audio",
    "audio.waveforms": "save_wav",
    "audio.deformations": "Deformation mix_waveforms",
    "data.balance": "class_counts balance_entropy",
    "data.clips": "load_clips",
    "data.datasets": "list_datasets",
    "data.simulated": "simulate_scene simulate_scenes",
    "data.splits": "split_clips",
    "features.arrays": "import_features",
    "features.deltas": "deltas with_deltas",
    "features.descriptors": "frame_descriptors",
    "features.logmel": "log_mel",
    "features.settings": "FeatureSettings",
    "features.store": "FeatureStore open_features",
    "systems.classical": "GmmRecipe SvmHmmRecipe",
    "systems.system": "Network Recipe System",
    "systems.table": "SYSTEMS get_system list_systems",
    "pipeline.batches": "make_dataset",
    "pipeline.mixup": "MixupCallback MixupLayer",
    "training.devices": "choose_device",
    "inference.classifier": "SceneClassifier",
    "inference.complexity": "count_complexity",
    "inference.embedding": "embed",
    "inference.loading": "load_classifier save_classifier",
    "inference.timeline": "Timeline timeline",
    "inference.explanation": "Explanation explain",
    "evaluation.scores": "Scores score_predictions",
    "workflows.averaging": "average_models",
    "workflows.compare": "compare",
    "workflows.evaluate": "evaluate",
    "workflows.export": "export_model",
    "workflows.experiments.definitions": "list_experiments",
    "workflows.experiments.quick": "quick_system",
    "workflows.experiments.run": "run_experiment",
    "workflows.features": "extract_features",
    "workflows.notebook": "set_up",
    "workflows.predict": "predict",
    "workflows.quickstart": "quickstart",
    "workflows.reuse": "fine_tune distil",
    "workflows.runs": "Run",
    "workflows.train": "train",
    "demo.server": "launch_demo",
    "demo.static": "save_demo",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = sorted([*_HOMES, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
