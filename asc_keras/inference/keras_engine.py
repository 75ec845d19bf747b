"""Running a Keras network on batches of windows, from any thread."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf
from asc_keras.inference.batching import VALUES_A_BATCH
from asc_keras.inference.frozen import frozen
from asc_keras.models.card import ModelCard
from asc_keras.models.heads import has_statistics
from asc_keras.training.acceleration import accelerated
from asc_keras.training.devices import choose_device

# With fewer weights in its convolutions, rearranging a network takes longer than it saves.
_HEAVY_WEIGHTS = 500_000


class KerasEngine:
    """Heavy networks run rearranged and in the device's lower precision, unless `exact`.

    An `exact` engine also follows later changes to the model's weights.
    """

    def __init__(self, model: keras.Model, card: ModelCard, *, exact: bool = False) -> None:
        self.model = model
        self._device, self._card = choose_device(), card
        heavy = _is_heavy(model)
        self._heavy = heavy and not exact
        # Elsewhere, starting each layer takes longer than a small batch's arithmetic.
        self.values_a_batch = VALUES_A_BATCH * (1 if heavy and self._device.kind == "CPU" else 4)
        self._smallest_batch = 1 if self._heavy else self._device.smallest_batch()
        self._function: Callable[[np.ndarray], Any] | None = None
        self._lock = threading.Lock()

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        with self._lock:
            self._function = self._function or self._compile()
        count = len(windows)
        # XLA would compile every new shape again.
        size = 1 << (count - 1).bit_length() if self._device.xla else max(count, self._smallest_batch)
        if size > count:
            windows = np.resize(windows, (size, *windows.shape[1:]))
        return np.asarray(self._function(windows), np.float32)[:count]

    def _compile(self) -> Callable[[np.ndarray], Any]:
        model, device, shape = self.model, self._device, self._card.window_shape
        if self._heavy and device.plain_cpu:
            return _tensorflow_function(frozen(model, shape, device.precision.removeprefix("mixed_")), shape)
        if self._heavy and device.precision != "float32":
            model = accelerated(model, device)
        if device.backend == "jax":
            return _jax_function(model)
        xla = device.xla and all(layer.supports_jit for layer in model.layers)
        return _tensorflow_function(lambda windows: model(windows, training=False), shape, xla=xla)


def _is_heavy(model: keras.Model) -> bool:
    """The default system's statistics never count as such: they need float32."""
    convolving = sum(math.prod(weight.shape) for weight in model.weights if len(weight.shape) == 4)
    return convolving > _HEAVY_WEIGHTS and not has_statistics(model)


def _tensorflow_function(
    apply: Callable[[Any], Any], window_shape: tuple[int, ...], *, xla: bool = False
) -> Callable[[np.ndarray], Any]:
    function = tf.function(apply, jit_compile=xla, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec((None, *window_shape)))
    return lambda windows: concrete(tf.constant(windows))


def _jax_function(model: keras.Model) -> Callable[[np.ndarray], Any]:
    import jax

    function = jax.jit(lambda *arguments: model.stateless_call(*arguments, training=False)[0])
    groups = model.trainable_variables, model.non_trainable_variables
    return lambda windows: function(*([variable.value for variable in group] for group in groups), windows)
