"""A system is a frozen value: feature settings, a network builder and a training recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial
from typing import Any

from asc_keras.audio.deformations import Deformation
from asc_keras.errors import InputError
from asc_keras.features.augmentations import Augmentation
from asc_keras.features.deltas import DELTA_METHODS
from asc_keras.features.settings import FeatureSettings
from asc_keras.systems.classical import GmmRecipe, SvmHmmRecipe

Shape = tuple[int, int | None, int]
Builder = Callable[[Shape, int], Any]

_CHOICES = {
    "optimizer": ("sgd", "adam", "adamw"),
    "schedule": ("restarts", "halving", "cosine", "constant"),
    "windows": ("crop", "piece"),
    "pooling": ("mean", "log-mean"),
    "deltas": (None, *DELTA_METHODS),
}


@dataclass(frozen=True)
class Network:
    """A builder of `asc_keras.models` by name, with its options. Keras loads only when it is called."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __call__(self, input_shape: Shape, num_classes: int) -> Any:
        from asc_keras import models

        return getattr(models, self.name)(input_shape, num_classes, **self.options)


@dataclass(frozen=True)
class Recipe:
    """How a network is fed, trained and applied. docs/systems.md explains every field."""

    epochs: int | None = 20
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    schedule: str = "cosine"
    weight_decay: float = 0.0
    # What a training batch is made of.
    crop: int | None = None
    crops_per_piece: int = 1
    audible_crops: bool = False
    channel_swap: bool = False
    balance_classes: bool = False
    mixup_alpha: float = 0.0
    mixup_beta: float | None = None
    augmentations: tuple[Augmentation, ...] = ()
    deformations: tuple[Deformation, ...] = ()
    # Fixed layers in front of the network.
    mono: bool = False
    standardise: bool = False
    deltas: str | None = None
    # How a clip is predicted.
    windows: str = "crop"
    pooling: str = "mean"
    statistics: bool = False
    statistics_copies: int = 0
    score_each_epoch: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"Expected {name} to be one of {choices}, received {getattr(self, name)!r}.")
        for name in ("epochs", "batch_size", "learning_rate", "crop", "crops_per_piece", "mixup_beta"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"Expected {name} to be positive, received {value}.")

    def crop_frames(self, piece_frames: int) -> int:
        return min(self.crop or piece_frames, piece_frames)

    def window_and_hop(self, piece_frames: int) -> tuple[int, int]:
        """Whole pieces follow each other; shorter windows overlap by half."""
        window = piece_frames if self.windows == "piece" else self.crop_frames(piece_frames)
        return window, window if window == piece_frames else max(1, window // 2)


@dataclass(frozen=True)
class System:
    """`features=None` takes any log-mel store, and from audio chooses settings by rule.

    `builder(input_shape, num_classes)` returns a Keras model of stock layers that ends in a softmax.
    Classical systems have none.
    """

    name: str
    features: FeatureSettings | None
    builder: Builder | None
    recipe: Recipe | SvmHmmRecipe | GmmRecipe
    description: str = field(default="", compare=False)

    @property
    def deformations(self) -> tuple[Deformation, ...]:
        return self.recipe.deformations if isinstance(self.recipe, Recipe) else ()

    def with_recipe(self, name: str | None = None, **changes: Any) -> "System":
        """This system with some fields of its recipe changed, and perhaps another name."""
        if unknown := changes.keys() - {one.name for one in fields(self.recipe)}:
            raise InputError(f"The recipe of {self.name} has no {', '.join(sorted(unknown))}.")
        return replace(self, name=name or self.name, recipe=replace(self.recipe, **changes))

    def settings(self) -> dict[str, Any]:
        """Everything that decides what is trained, as plain values. Names do not."""
        return {name: _plain(getattr(self, name)) for name in ("features", "builder", "recipe")}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        named = {one.name: _plain(getattr(value, one.name)) for one in fields(value) if one.compare}
        return {"type": type(value).__name__, **named}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, partial):
        return {"function": _plain(value.func), "arguments": _plain(value.args), **_plain(value.keywords)}
    if callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return value.tolist() if hasattr(value, "tolist") else value
