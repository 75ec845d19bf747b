"""Running a Keras network on batches of windows, from any thread."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf
from asc_keras.models.card import ModelCard
from asc_keras.models.heads import has_statistics
from asc_keras.training.acceleration import accelerated
from asc_keras.training.devices import choose_device

# With fewer weights in its convolutions, lower precision saves a network less time than its twin costs.
_HEAVY_WEIGHTS = 500_000


class KerasEngine:
    """Heavy networks run in the device's lower precision, unless `exact`.

    An `exact` engine also follows later changes to the model's weights.
    """

    def __init__(self, model: keras.Model, card: ModelCard, *, exact: bool = False) -> None:
        self.model = model
        self._device = choose_device()
        self._card, self._exact = card, exact
        self._function: Callable[[np.ndarray], Any] | None = None
        self._lock = threading.Lock()

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        with self._lock:
            self._function = self._function or self._compile()
        count = len(windows)
        if self._device.xla:  # every new shape would compile again
            windows = np.resize(windows, (1 << (count - 1).bit_length(), *windows.shape[1:]))
        return np.asarray(self._function(windows), np.float32)[:count]

    def _compile(self) -> Callable[[np.ndarray], Any]:
        model, device = self.model, self._device
        heavy = not self._exact and device.precision != "float32" and _is_heavy(model)
        model = accelerated(model, device) if heavy else model
        if device.backend == "jax":
            return _jax_function(model)
        xla = device.xla and all(layer.supports_jit for layer in model.layers)
        return _tensorflow_function(model, self._card, xla=xla, frozen=heavy and not xla)


def _is_heavy(model: keras.Model) -> bool:
    """The default system's statistics never count as such: they need float32."""
    convolving = sum(math.prod(weight.shape) for weight in model.weights if len(weight.shape) == 4)
    return convolving > _HEAVY_WEIGHTS and not has_statistics(model)


def _tensorflow_function(
    model: keras.Model, card: ModelCard, *, xla: bool, frozen: bool
) -> Callable[[np.ndarray], Any]:
    """`frozen` weights are constants, which oneDNN casts and reorders once, and not at every call."""

    def apply(windows: Any) -> Any:
        if not frozen:
            return model(windows, training=False)
        groups = model.trainable_variables, model.non_trainable_variables
        with tf.init_scope():
            values = [[variable.numpy() for variable in group] for group in groups]
        return model.stateless_call(*values, windows, training=False)[0]

    function = tf.function(apply, jit_compile=xla, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec((None, *card.window_shape)))
    return lambda windows: concrete(tf.constant(windows))


def _jax_function(model: keras.Model) -> Callable[[np.ndarray], Any]:
    import jax

    function = jax.jit(lambda *arguments: model.stateless_call(*arguments, training=False)[0])
    groups = model.trainable_variables, model.non_trainable_variables
    return lambda windows: function(*([variable.value for variable in group] for group in groups), windows)
