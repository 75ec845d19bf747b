"""Networks, one builder a file, and the `.h5` files that hold them.

A builder takes `(bands, frames, channels)` and a number of classes, and returns a model of stock
Keras layers that gives probabilities. Keras loads when a builder is first used.
"""

import importlib
from typing import Any

__all__ = ["alexnet", "cp_mobile", "mlp", "resnet", "scene_cnn", "small_cnn"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"There is no network {name!r}; choose from {', '.join(__all__)}.")
    return getattr(importlib.import_module(f"{__name__}.networks.{name}"), name)


def __dir__() -> list[str]:
    return __all__
