"""The default system's network."""

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, probabilities, relu
from asc_keras.systems.system import Shape

_SPAN_STEPS = 8  # 64 frames, the training crop


def scene_cnn(input_shape: Shape, num_classes: int, *, width: float = 1) -> keras.Model:
    """A small CNN that pools over time only, since where in frequency a pattern lies tells scenes apart.

    The number of frames may be None.
    """
    layers = keras.layers
    x = stack = keras.Input(input_shape)
    for filters, strides in ((24, 2), (48, 2), (48, 1)):
        x = relu(batch_norm(convolution(x, round(filters * width), 3, strides=strides)))
    x = layers.MaxPooling2D(2, padding="same")(x)
    for size in (3, 1):
        x = relu(batch_norm(convolution(x, round(96 * width), size)))
    x = layers.Reshape((x.shape[2] or -1, x.shape[1] * x.shape[3]))(layers.Permute((2, 1, 3))(x))
    # The maximum of a whole piece suits lone events; the mean of crop-sized maxima suits scenes.
    spans = layers.MaxPooling1D(_SPAN_STEPS, padding="same")(x)
    peak = layers.Average()([layers.GlobalMaxPooling1D()(spans), layers.GlobalAveragePooling1D()(spans)])
    x = layers.Dropout(0.3)(layers.Concatenate()([layers.GlobalAveragePooling1D()(x), peak]))
    return keras.Model(stack, probabilities(layers.Dense(num_classes)(x)), name="scene_cnn")
