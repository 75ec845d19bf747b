"""The CNN of Vafeiadis et al. (DCASE 2017), and the variant with an LSTM that they propose."""

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, fixed_frames, probabilities
from asc_keras.systems.system import Shape

_DROPOUT = 0.2


def small_cnn(input_shape: Shape, num_classes: int, *, lstm: bool = False) -> keras.Model:
    """With `lstm`, a bidirectional LSTM reads the feature maps frame by frame in place of flattening them."""
    fixed_frames(input_shape, "The small CNN", at_least=8)
    x = stack = keras.Input(input_shape)
    for number in range(4):
        x = keras.layers.ELU()(batch_norm(convolution(x, 5, 3)))
        if number > 0:
            x = keras.layers.Dropout(_DROPOUT)(keras.layers.MaxPooling2D(2)(x))
    if lstm:
        x = keras.layers.Reshape((x.shape[2], -1))(keras.layers.Permute((2, 1, 3))(x))
        x = keras.layers.Bidirectional(keras.layers.LSTM(64))(x)
    else:
        x = keras.layers.Flatten()(x)
    x = keras.layers.Dropout(_DROPOUT)(keras.layers.Dense(128, activation="sigmoid")(x))
    return keras.Model(stack, probabilities(keras.layers.Dense(num_classes)(x)), name="small_cnn")
