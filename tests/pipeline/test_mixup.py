import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import InputError, MixupCallback, MixupLayer
from asc_keras.backend import keras, tf


def own_weights(mixup, size=2000):
    identity = np.eye(size, dtype=np.float32)
    return np.diag(mixup(identity[:, :1], identity)[1].numpy())


@given(st.integers(2, 9), st.floats(0.01, 12), st.sampled_from(["float16", "bfloat16", "float32"]))
def test_inputs_and_labels_share_weight_and_partner(size, alpha, dtype):
    labels = tf.eye(size)
    inputs, mixed = MixupLayer(alpha)(tf.cast(labels[:, :, None, None], dtype), labels)
    assert inputs.dtype == dtype
    np.testing.assert_allclose(tf.cast(inputs[:, :, 0, 0], tf.float32), mixed, atol=4e-3)
    np.testing.assert_allclose(np.sum(mixed, axis=1), 1, atol=1e-6)
    assert (np.count_nonzero(mixed, axis=1) <= 2).all()


@pytest.mark.parametrize(("alpha", "beta"), [(0.4, None), (4, None), (4, 7)])
def test_weights_follow_the_beta_distribution(alpha, beta):
    weights = own_weights(MixupLayer(alpha, beta))
    assert scipy.stats.kstest(weights, scipy.stats.beta(alpha, beta or alpha).cdf).pvalue > 0.01


def test_alpha_zero_is_off_and_a_tiny_alpha_nearly_so():
    assert (own_weights(MixupLayer(0, 7)) == 1).all()
    assert np.mean(np.abs(own_weights(MixupLayer(0.001)) - 0.5) > 0.49) > 0.98


def test_large_examples_in_a_pipeline_are_mixed_alike():
    stacks = np.arange(7, dtype=np.float32)[:, None, None] * np.ones((128, 400), np.float32)
    batches = (
        tf.data.Dataset.from_tensor_slices((stacks, np.eye(7, dtype=np.float32))).batch(4).map(MixupLayer(4))
    )
    inputs, labels = (np.concatenate(part) for part in zip(*batches.as_numpy_iterator(), strict=True))
    np.testing.assert_allclose(inputs, np.tensordot(labels, stacks, 1), atol=1e-5)
    assert labels.max() < 1


def test_class_numbers_and_sample_weights():
    with pytest.raises(InputError, match="num_classes"):
        MixupLayer()(np.eye(3), np.arange(3))
    inputs, labels, weights = MixupLayer(4, num_classes=3)((np.eye(3), np.arange(3), np.arange(3.0)))
    np.testing.assert_allclose(inputs, labels, atol=1e-6)
    np.testing.assert_allclose(weights, labels.numpy() @ np.arange(3), atol=1e-6)


def test_it_compiles_with_xla():
    mixup = MixupLayer(4)
    compiled = tf.function(mixup, jit_compile=True)
    (inputs, first), (_, second) = compiled(tf.eye(500), tf.eye(500)), compiled(tf.eye(500), tf.eye(500))
    np.testing.assert_allclose(inputs, first)
    assert np.diag(first).std() == pytest.approx(scipy.stats.beta(4, 4).std(), rel=0.1)
    assert not np.allclose(first, second)


@pytest.mark.parametrize("repeated", [False, True])
def test_a_schedule_lands_on_its_epoch_in_a_users_compiled_mixed_precision_fit(repeated):
    def purity(labels, _):
        return keras.ops.max(labels, axis=1)

    mixup = MixupLayer(0.4)
    batches = tf.data.Dataset.from_tensor_slices((np.eye(12, dtype=np.float32),) * 2).batch(4)
    batches = (batches.repeat() if repeated else batches).map(mixup).prefetch(8)
    layers = [keras.layers.Dense(12, dtype="mixed_float16"), keras.layers.Softmax(dtype="float32")]
    model = keras.Sequential([keras.Input((12,)), *layers])
    model.compile("sgd", "categorical_crossentropy", metrics=[purity], jit_compile=True)
    callback = MixupCallback(mixup, schedule=lambda epoch: 50 * (epoch % 2))
    steps = 3 if repeated else None
    history = model.fit(
        batches, initial_epoch=1, epochs=5, steps_per_epoch=steps, callbacks=[callback], verbose=0
    ).history
    assert history["mixup_alpha"] == [50, 0, 50, 0]
    assert history["purity"][1::2] == [1, 1] and max(history["purity"][::2]) < 0.6
