"""Mixup in the input pipeline, and the callback that steers it."""

from collections.abc import Callable, Sequence
from typing import Any

from asc_keras.backend import keras, tf
from asc_keras.errors import InputError

_GAMMA_TRIES = 8
_LARGE_EXAMPLE = 50_000  # values


class MixupLayer(keras.layers.Layer):
    """Mixes each example of a batch, and its label, with another, by a weight from Beta(alpha, beta).

    Use it as `dataset.batch(32).map(mixup)`. It is written in TensorFlow's own operations, so it
    works under either back end, and it never enters the model. `beta=None` follows alpha, and alpha 0
    switches mixing off. Labels are one-hot rows; class numbers need `num_classes`, and come out one-hot.
    """

    def __init__(
        self,
        alpha: float = 0.4,
        beta: float | None = None,
        *,
        num_classes: int | None = None,
        seed: int = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        if beta is not None and not beta > 0:
            raise InputError(f"Expected a positive beta, received {beta}.")
        self.beta, self.num_classes, self.seed = beta, num_classes, seed
        # Variables, because a traced pipeline would freeze Python attributes.
        with tf.init_scope(), tf.device("CPU"):
            self._alphas = tf.Variable([0.0], shape=[None], trainable=False)
            self._epoch, self._batches_per_epoch, self._first_batch, self._batches = (
                tf.Variable(0, dtype=tf.int64, trainable=False) for _ in range(4)
            )
        self.alpha = alpha

    @property
    def alpha(self) -> float:
        return self._plan[min(int(self._epoch), len(self._plan) - 1)]

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        self.plan([alpha])

    def plan(self, alphas: Sequence[float], *, batches_per_epoch: int | None = None) -> None:
        """Set alpha for this epoch and those after it.

        Told `batches_per_epoch`, the layer also changes alpha at the right batch of a repeated
        data set, whose batches are made well before their epoch begins.
        """
        if not all(alpha >= 0 for alpha in alphas):
            raise InputError(f"Expected alpha to be 0 or more, received {min(alphas)}.")
        self._plan = tuple(float(alpha) for alpha in alphas)
        self._alphas.assign(self._plan)
        self._epoch.assign(0)
        self._batches_per_epoch.assign(batches_per_epoch or 2**62)
        self._first_batch.assign(self._batches)

    def advance(self) -> None:
        """Move on to the plan's next epoch."""
        self._epoch.assign_add(1)

    def __call__(self, inputs: Any, labels: Any = None, sample_weight: Any = None) -> tuple[Any, ...]:
        # Not Keras's own __call__, which would hand the tensors to the back end and cast them.
        if labels is None and isinstance(inputs, tuple | list):
            return self.call(*inputs)
        return self.call(inputs, labels, sample_weight)

    def call(self, inputs: Any, labels: Any = None, sample_weight: Any = None) -> tuple[Any, ...]:
        batch = self._batches.assign_add(1) - 1
        epoch = tf.maximum(self._epoch, (batch - self._first_batch) // self._batches_per_epoch)
        alphas = self._alphas.read_value()
        alpha = tf.gather(alphas, tf.minimum(epoch, tf.size(alphas, tf.int64) - 1))
        rest = () if sample_weight is None else (sample_weight,)
        parts = (inputs, self._one_hot(labels), *rest)
        return mix(parts, alpha, self.beta, seed=tf.stack([tf.constant(self.seed, tf.int64), batch]))

    def _one_hot(self, labels: Any) -> Any:
        if labels is None:
            raise InputError("MixupLayer takes a batch of inputs and their labels, but received no labels.")
        if tf.nest.is_nested(labels):
            return labels
        labels = tf.convert_to_tensor(labels)
        if labels.shape.rank == 0:
            raise InputError("MixupLayer works on batches: call .batch() before .map().")
        if labels.dtype.is_integer and (labels.shape.rank == 1 or labels.shape[-1] == 1):
            if self.num_classes is None:
                raise InputError(
                    "Class numbers cannot be mixed: pass num_classes to MixupLayer, or one-hot labels."
                )
            return tf.one_hot(tf.reshape(labels, [-1]), self.num_classes)
        return labels

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("alpha", "beta", "num_classes", "seed", "name")}


def mix(parts: Any, alpha: Any, beta: float | None, *, seed: Any, widen: bool = False) -> Any:
    """Mix every tensor of a batch by the same partners and weights, which depend on `seed` alone.

    Floats keep their type, unless `widen` asks for float32 from narrower ones.
    """
    size = tf.shape(tf.nest.flatten(parts)[0])[0]
    seeds = tf.unstack(tf.random.split(seed, 3))
    safe_alpha = tf.maximum(tf.cast(alpha, tf.float32), 1e-6)
    own, other = (
        _log_gamma(size, shape, key)
        for shape, key in zip((safe_alpha, beta or safe_alpha), seeds, strict=False)
    )
    weights = tf.where(alpha > 0, tf.sigmoid(own - other), 1.0)
    # A random cycle through the batch, so that no example is its own partner.
    order = tf.argsort(tf.random.stateless_uniform([size], seeds[2]))
    partners = tf.gather(order, (tf.argsort(order) + 1) % size)

    def blend(values: Any) -> Any:
        values = tf.convert_to_tensor(values)
        # XLA makes one pass of four, but compiles anew for every shape: worth it for large, fixed ones.
        is_large = (values.shape[1:].num_elements() or 0) >= _LARGE_EXAMPLE
        return tf.ensure_shape(
            (_compiled_blend if is_large else _blend)(values, weights, partners, widen), values.shape
        )

    return tf.nest.map_structure(blend, parts)


def _blend(values: Any, weights: Any, partners: Any, widen: bool) -> Any:
    exact = tf.float64 if values.dtype == tf.float64 else tf.float32
    shape = tf.concat([[-1], tf.ones([tf.rank(values) - 1], tf.int32)], axis=0)
    weight = tf.reshape(tf.cast(weights, exact), shape)
    mixed = weight * tf.cast(values, exact) + (1 - weight) * tf.cast(tf.gather(values, partners), exact)
    return tf.cast(mixed, values.dtype) if values.dtype.is_floating and not widen else mixed


_compiled_blend = tf.function(_blend, jit_compile=True, autograph=False)


def _log_gamma(size: Any, shape: Any, seed: Any) -> Any:
    """Logarithms of Gamma draws, since the draws themselves underflow to zero for small shapes.

    XLA cannot compile TensorFlow's sampler, so this is Marsaglia and Tsang's for `shape + 1`, scaled down.
    Each try is accepted more than 95 times in 100, so a fixed number of them is enough.
    """
    first, second = tf.unstack(tf.random.split(seed, 2))
    normal = tf.random.stateless_normal([size, _GAMMA_TRIES], first)
    log_uniform = tf.math.log1p(-tf.random.stateless_uniform([size, _GAMMA_TRIES + 1], second))
    centre = shape + 2 / 3
    factor = tf.maximum(1 + normal / tf.sqrt(9 * centre), 1e-10) ** 3
    accepted = log_uniform[:, 1:] < normal**2 / 2 + centre * (1 - factor + tf.math.log(factor))
    first_accepted = tf.argmax(tf.cast(accepted, tf.int32), axis=1)
    return tf.math.log(centre * tf.gather(factor, first_accepted, batch_dims=1)) + log_uniform[:, 0] / shape


class MixupCallback(keras.callbacks.Callback):
    """Sets a `MixupLayer`'s alpha for a `fit`, and logs it as `mixup_alpha`.

    Give a fixed `alpha`, or a `schedule` from the epoch (counted from 0) to alpha, or neither to log
    only. The schedule is read for all epochs when the fit begins.
    """

    def __init__(
        self, mixup: MixupLayer, *, alpha: float | None = None, schedule: Callable[[int], float] | None = None
    ) -> None:
        super().__init__()
        if alpha is not None and schedule is not None:
            raise InputError("Give MixupCallback an alpha or a schedule, not both.")
        self._mixup = mixup
        self._schedule = schedule if alpha is None else lambda epoch: alpha
        self._planned = False

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._planned = False

    def on_epoch_begin(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if self._planned:
            self._mixup.advance()
        elif self._schedule is not None:
            alphas = [self._schedule(later) for later in range(epoch, self.params["epochs"])]
            self._mixup.plan(alphas, batches_per_epoch=self.params["steps"])
            self._planned = True

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if logs is not None:
            logs["mixup_alpha"] = self._mixup.alpha

    def on_train_end(self, logs: dict[str, Any] | None = None) -> None:
        self._mixup.alpha = self._mixup.alpha  # the plan ends with the fit
