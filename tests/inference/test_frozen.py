import numpy as np
import pytest

import asc_keras as asc
from asc_keras.backend import keras, tf
from asc_keras.inference.frozen import frozen
from asc_keras.training import devices

pytestmark = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow", reason="the kernels are TensorFlow's"
)
layers = keras.layers
SHAPE = (34, 21, 2)


def convolution(x, filters=96, **options):
    return layers.Conv2D(filters, options.pop("size", 3), **{"padding": "same", **options})(x)


def every_convolution(x):
    x = layers.BatchNormalization()(convolution(x))
    x = layers.BatchNormalization()(convolution(x, activation="tanh"))
    for options in ({"dilation_rate": 2}, {"groups": 2}, {"padding": "valid"}, {"strides": 2}, {"size": 5}):
        x = layers.ReLU(6, 0.1)(layers.BatchNormalization()(convolution(x, **options)))
    x = layers.BatchNormalization(axis=1)(convolution(x, size=1))
    return layers.GlobalAveragePooling2D()(convolution(x, size=1, activation="relu"))


def shared_maps_and_layers(x):
    maps, norm = convolution(x, size=1), layers.BatchNormalization()
    branches = [norm(maps), maps, norm(convolution(maps, size=1))]
    return layers.Add()([layers.GlobalAveragePooling2D()(branch) for branch in branches])


def sequence_layers(x):
    x = layers.Reshape((SHAPE[1], -1))(layers.Permute((2, 1, 3))(convolution(x, 4)))
    x = layers.ReLU()(layers.BatchNormalization()(layers.Dense(8)(x)))
    x = layers.MultiHeadAttention(2, 4)(x, layers.Dropout(0.5)(x))
    _, *states = layers.LSTM(4, return_state=True)(x)
    return layers.Concatenate()(states)


def masked_frames(x):
    half_zero = layers.ReLU()(layers.Reshape((-1, 1))(layers.MaxPooling2D(1, strides=8)(x)))
    return layers.GRU(4, bias_initializer="ones")(layers.Masking()(half_zero))


def nested_model_and_operators(x):
    inner = keras.Sequential([layers.Conv2D(4, 3), layers.BatchNormalization(), layers.Flatten()])
    return layers.Dense(5)(inner(x) * 0.5 + 1)


def with_random_statistics(model):
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(
                rng.uniform(0.5, 1.5, weight.shape) - (weight.name not in ("gamma", "moving_variance"))
            )
    return model


def assert_frozen_predicts_the_same(model):
    windows = np.random.default_rng(1).standard_normal((3, *SHAPE), np.float32)
    expected = with_random_statistics(model)(windows)
    function = tf.function(frozen(model, SHAPE, "float32"), input_signature=[tf.TensorSpec((None, *SHAPE))])
    assert np.ptp(expected, axis=0).max() > 1e-3
    np.testing.assert_allclose(function(windows), expected, atol=2e-5)


@pytest.mark.parametrize(
    "body",
    [every_convolution, shared_maps_and_layers, sequence_layers, masked_frames, nested_model_and_operators],
)
def test_a_users_network_predicts_as_in_keras(body):
    keras.utils.set_random_seed(0)
    stack = keras.Input(SHAPE)
    assert_frozen_predicts_the_same(keras.Model(stack, body(stack)))


@pytest.mark.parametrize("builder", ["resnet", "alexnet"])
def test_the_thesis_networks_predict_as_in_keras(builder):
    keras.utils.set_random_seed(0)
    model = getattr(asc.models, builder)(SHAPE, 4, width=0.5)
    assert_frozen_predicts_the_same(keras.Model(model.input, layers.Rescaling(0.02)(model.layers[-1].input)))


@pytest.mark.parametrize(
    ("flags", "smallest"), [({"avx2"}, 1), ({"avx2", "avx_vnni"}, 2), ({"avx_vnni", "avx512f"}, 1)]
)
def test_a_single_window_is_doubled_only_where_that_is_quicker(flags, smallest, monkeypatch, tiny_run):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    monkeypatch.setattr(devices, "_cpu_flags", lambda: flags)
    classifier = asc.load_classifier(tiny_run.model_path)
    window = np.random.default_rng(0).standard_normal((1, *classifier.card.window_shape), np.float32)
    assert devices.Device("CPU", 1, "tensorflow", "float32").smallest_batch() == smallest
    np.testing.assert_allclose(classifier.engine(window), classifier.model(window), atol=1e-5)
