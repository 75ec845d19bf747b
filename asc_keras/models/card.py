"""What a model file says about itself: enough to go from audio to a label. No Keras here."""

import json
from dataclasses import asdict, dataclass

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.features.settings import FeatureSettings

FORMAT_VERSION = 1
POOLING_RULES = ("mean", "log-mean")


@dataclass(frozen=True)
class ModelCard:
    """The model takes windows of `(bands, window, channels)`, `hop` frames apart.

    `pooling` joins their probabilities: their "mean", or for "log-mean" the softmax of their mean
    logarithm. `features` is None for a model trained on stacks of unknown settings. `kind` is "keras"
    or a classical model's.
    """

    classes: tuple[str, ...]
    features: FeatureSettings | None
    bands: int
    channels: int
    window: int
    hop: int
    pooling: str = "mean"
    kind: str = "keras"
    system: str = ""

    def __post_init__(self) -> None:
        if not all(isinstance(size, int) and size > 0 for size in (*self.window_shape, self.hop)):
            raise InputError("A model's bands, channels, window and hop must be positive integers.")
        if self.hop > self.window or self.pooling not in POOLING_RULES:
            raise InputError(
                f"A model's hop must be within its window, and its pooling one of {POOLING_RULES}."
            )
        if len(set(self.classes)) != len(self.classes) or not all(
            isinstance(one, str) for one in self.classes
        ):
            raise InputError("A model's classes must be distinct texts.")
        limits.require_at_most(len(self.classes), limits.CLASSES, "A model's number of classes")
        limits.require_at_most(
            self.bands * self.window * self.channels, limits.STACK_VALUES, "A model's window"
        )

    @property
    def window_shape(self) -> tuple[int, int, int]:
        return self.bands, self.window, self.channels

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str | bytes, *, name: str) -> "ModelCard":
        try:
            values = json.loads(text)
            if (version := values.pop("format_version")) > FORMAT_VERSION:
                raise ValueError(f"their format, {version}, needs a newer asc_keras")
            features = values["features"] and FeatureSettings(**values["features"])
            return cls(**{**values, "classes": tuple(values["classes"]), "features": features})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"The settings in {name} cannot be used: {str(error).rstrip('.')}.") from error
