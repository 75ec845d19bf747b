"""What a network costs: parameters, bytes and multiply-accumulates, against the DCASE limits."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from asc_keras.errors import InputError

DCASE_BYTES = 128_000
DCASE_MACS_PER_SECOND = 30_000_000
_BYTES_A_WEIGHT = {"float32": 4, "float16": 2, "int8": 1}


@dataclass(frozen=True)
class Complexity:
    """`macs` is for one window, of `seconds` if known. Only products with weights count."""

    parameters: int
    trainable_parameters: int
    macs: int
    seconds: float | None = None

    @property
    def macs_per_second(self) -> float | None:
        return self.macs / self.seconds if self.seconds else None

    def bytes(self, precision: str = "float32") -> int:
        return self.parameters * _BYTES_A_WEIGHT[precision]

    def within_dcase_limits(self, precision: str = "int8") -> bool:
        return (
            self.bytes(precision) <= DCASE_BYTES
            and (self.macs_per_second or self.macs) <= DCASE_MACS_PER_SECOND
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "macs_per_second": self.macs_per_second,
            "bytes": {name: self.bytes(name) for name in _BYTES_A_WEIGHT},
            "within_dcase_limits": {name: self.within_dcase_limits(name) for name in _BYTES_A_WEIGHT},
        }

    def __repr__(self) -> str:
        sizes = ", ".join(f"{self.bytes(name) / 1000:,.1f} kB in {name}" for name in _BYTES_A_WEIGHT)
        rate = f", {self.macs_per_second:,.0f} a second of audio" if self.seconds else ""
        within = [name for name in _BYTES_A_WEIGHT if self.within_dcase_limits(name)]
        verdict = f"met in {' and '.join(within)}" if within else "not met"
        verdict += "" if self.seconds else ", if a window is a second"
        return (
            f"Parameters: {self.parameters:,} ({self.trainable_parameters:,} trainable); {sizes}\n"
            f"MACs: {self.macs:,} a window{rate}\n"
            f"DCASE limits (128 kB, 30 M MACs a second): {verdict}"
        )


def count_complexity(model: Any, *, frames: int | None = None, seconds: float | None = None) -> Complexity:
    """Of a Keras model. `frames` fixes the length of a free time axis."""
    shape = list(model.inputs[0].shape[1:])
    if len(shape) == 3:
        shape[1] = shape[1] or frames
    if None in shape:
        raise InputError("This network takes any number of frames; pass frames to count its MACs.")
    trainable = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    return Complexity(model.count_params(), trainable, _macs(model, shape), seconds)


def _macs(model: Any, shape: list[int]) -> int:
    # Imported here, because the counts of an export need no Keras.
    from asc_keras.backend import keras
    from asc_keras.models.graph import walk

    total = 0
    for layer, inputs, output in walk(model, keras.Input(shape)):
        if isinstance(layer, keras.Model):
            total += _macs(layer, inputs.shape[1:])
        elif kernels := [weight for weight in layer.weights if "kernel" in weight.name]:
            recurrent = isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
            positions = inputs.shape[1] if recurrent else math.prod(output.shape[1:-1])
            total += positions * sum(math.prod(kernel.shape) for kernel in kernels)
    return total
