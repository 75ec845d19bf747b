"""A system that trains in a moment, yet has every kind of state that a checkpoint must keep."""

import asc_keras as asc


def small_network(input_shape, num_classes):
    from asc_keras.backend import keras

    layers = keras.layers
    body = [layers.Conv2D(4, 4, strides=4), layers.BatchNormalization(momentum=0.8), layers.ReLU()]
    head = [layers.Flatten(), layers.Dropout(0.2), layers.Dense(num_classes, activation="softmax")]
    return keras.Sequential([keras.Input(input_shape), *body, *head])


RECIPE = asc.Recipe(epochs=6, batch_size=8, learning_rate=0.01, crop=16, mixup_alpha=0.4, standardise=True)
SMALL = asc.System("small", None, small_network, RECIPE)
