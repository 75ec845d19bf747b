"""A faster twin of a network, with the same weights in the same order. Only the original is saved."""

from collections import Counter
from functools import partial
from typing import Any

from asc_keras.backend import keras, tf
from asc_keras.models.graph import rebuilt, walk
from asc_keras.training.devices import Device
from asc_keras.training.winograd import transformed_kernel, winograd_convolution, winograd_suits

FAST_CHANNELS = 16  # oneDNN's batch norm is slow unless the channels are a multiple of this


class FusedBatchNormalization(keras.layers.BatchNormalization):
    """TensorFlow's single kernel, where Keras spells out a dozen passes over the feature maps."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if inputs.shape.rank != 4 or self.axis not in (-1, 3):
            return super().call(inputs, training=training, mask=mask)
        if inputs.dtype == tf.bfloat16 and inputs.shape[-1] % FAST_CHANNELS:
            return tf.cast(self.call(tf.cast(inputs, tf.float32), training), tf.bfloat16)
        scale = self.gamma if self.scale else tf.ones(inputs.shape[-1])
        offset = self.beta if self.center else tf.zeros(inputs.shape[-1])
        moving = self.moving_mean, self.moving_variance
        normalise = partial(tf.compat.v1.nn.fused_batch_norm, inputs, scale, offset, epsilon=self.epsilon)
        if not (training and self.trainable):
            return normalise(*moving, is_training=False)[0]
        outputs, *current = normalise()
        for variable, value in zip(moving, current, strict=True):
            variable.assign(variable * self.momentum + value * (1 - self.momentum))
        return outputs


class WinogradConv2D(keras.layers.Conv2D):
    """Half the multiplications, where the maps suit that."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        if not winograd_suits(self, inputs):
            return super().convolution_op(inputs, kernel)
        return winograd_convolution(inputs, tf.cast(transformed_kernel(kernel), inputs.dtype), self.strides)


class FusedAdam(keras.optimizers.Adam):
    """TensorFlow's single kernel for the same update. It does not work on mirrored variables."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            return super().update_step(gradient, variable, learning_rate)
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        return tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


_CPU_KINDS = {keras.layers.BatchNormalization: FusedBatchNormalization, keras.layers.Conv2D: WinogradConv2D}


def adam_for(device: Device) -> type[keras.optimizers.Adam]:
    return FusedAdam if device.plain_cpu and device.count == 1 else keras.optimizers.Adam


def accelerated(model: keras.Model, device: Device) -> keras.Model:
    """In the device's precision. What comes before the first trained layer, and the output, stay float32."""
    layers = model.layers
    first_trained = next((number for number, layer in enumerate(layers) if layer.trainable_weights), 0)
    exact = {layer.name for layer in (*layers[:first_trained], layers[-1])}
    swapped = _pooling_before_relu(model) if device.plain_cpu else {}
    kinds = _CPU_KINDS if device.plain_cpu else {}

    def make_layer(layer: Any, config: dict[str, Any]) -> Any:
        if layer in swapped:
            layer, config = swapped[layer], swapped[layer].get_config()
        kind: Any = kinds.get(type(layer), type(layer))
        recurrent = isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
        return kind.from_config(
            {**config, "dtype": "float32" if layer.name in exact or recurrent else device.precision}
        )

    return rebuilt(model, make_layer)


def _pooling_before_relu(model: keras.Model) -> dict[Any, Any]:
    """Layers that can trade places: the result is the same, and the ReLU sees far fewer values."""
    steps = walk(model, keras.Input(model.inputs[0].shape[1:]))
    calls = Counter(layer for layer, _, _ in steps)
    readers = Counter(id(one) for _, inputs, _ in steps for one in keras.tree.flatten(inputs))
    relus = {id(output): layer for layer, _, output in steps if type(layer) is keras.layers.ReLU}
    swapped: dict[Any, Any] = {}
    for pooling, inputs, _ in steps:
        relu = relus.get(id(inputs)) if type(pooling) is keras.layers.MaxPooling2D else None
        if relu is not None and calls[relu] == calls[pooling] == readers[id(inputs)] == 1:
            swapped |= {relu: pooling, pooling: relu}
    return swapped
