import numpy as np
import pytest

from asc_keras.backend import keras
from asc_keras.training.acceleration import FusedAdam, accelerated
from asc_keras.training.checkpoints import Checkpoint, Checkpoints
from asc_keras.training.devices import Device, precision_for
from asc_keras.training.schedules import learning_rates, restart_epochs


def test_restarts_follow_mcdonnell_and_gao_and_every_run_ends_low():
    assert restart_epochs(30) == [2, 6, 14, 30]
    assert restart_epochs(250) == [2, 6, 14, 30, 62, 126, 250]
    for epochs in range(1, 70):
        rates = learning_rates("restarts", 0.1, epochs=epochs, steps_per_epoch=5)
        assert (len(rates), rates[0], rates[-1]) == pytest.approx((5 * epochs, 0.1, 1e-5))


def test_halving_and_cosine():
    assert learning_rates("halving", 16, epochs=5, steps_per_epoch=2).tolist() == [
        16,
        16,
        8,
        8,
        4,
        4,
        2,
        2,
        1,
        1,
    ]
    rates = learning_rates("cosine", 1, epochs=10, steps_per_epoch=100)
    assert rates.argmax() == 100 and rates[550] == pytest.approx(0.5, abs=0.01)


def test_precision_follows_the_hardware():
    assert precision_for("GPU", capability=7.5) == "mixed_float16"
    assert precision_for("GPU", capability=6) == precision_for("CPU") == "float32"
    assert {
        precision_for("GPU", capability=8),
        precision_for("TPU"),
        precision_for("CPU", fast_cpu=True),
    } == {"mixed_bfloat16"}


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="the fused kernel is TensorFlow's")
@pytest.mark.parametrize("affine", [True, False])
def test_the_fused_twin_trains_like_the_stock_network(affine):
    layers, rng = keras.layers, np.random.default_rng(0)
    body = [
        layers.Conv2D(4, 3),
        layers.BatchNormalization(momentum=0.9, center=affine, scale=affine),
        layers.ReLU(),
        layers.MaxPooling2D(),
    ]
    stock = keras.Sequential([keras.Input((16, 16, 1)), *body, layers.GlobalAveragePooling2D()])
    twin = accelerated(stock, Device("CPU", 1, "tensorflow", "float32"))
    batch = rng.normal(size=(16, 16, 16, 1)), rng.normal(size=(16, 4))
    for model in (stock, twin):
        model.compile(keras.optimizers.SGD(1.0), "mse")
        model.train_on_batch(*batch)
    kinds = [type(layer).__name__ for layer in twin.layers[1:4]]
    assert kinds == ["FusedBatchNormalization", "MaxPooling2D", "ReLU"]
    for ours, theirs in zip(twin.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_relu_that_others_read_stays_before_its_pooling():
    layers, stack = keras.layers, keras.Input((8, 8, 1))
    shared = layers.ReLU()(layers.Conv2D(4, 3)(stack))
    pooled = [layers.MaxPooling2D()(shared), layers.AveragePooling2D(2)(shared)]
    stock = keras.Model(stack, layers.Add()(pooled))
    twin = accelerated(stock, Device("CPU", 1, "tensorflow", "float32"))
    batch = np.random.default_rng(0).normal(size=(4, 8, 8, 1))
    np.testing.assert_allclose(twin.predict_on_batch(batch), stock.predict_on_batch(batch), atol=1e-6)


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="the fused kernel is TensorFlow's")
def test_fused_adam_steps_like_keras_adamw():
    gradients, ends = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32), []
    for kind in (FusedAdam, keras.optimizers.AdamW):
        weight, optimizer = keras.Variable(np.ones(8, np.float32)), kind(0.1, weight_decay=0.05)
        for gradient in gradients:
            optimizer.apply([keras.ops.convert_to_tensor(gradient)], [weight])
        ends.append(weight.numpy())
    np.testing.assert_allclose(*ends, atol=1e-5)


def checkpoint(epochs):
    return Checkpoint([{"epoch": n} for n in range(epochs)], {"weight": np.full(100, epochs)})


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-30], lambda data: b"", lambda data: data[:700] + b"?" + data[701:]]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before_which_is_then_kept(tmp_path, damage):
    slots = Checkpoints(tmp_path)
    for epochs in (1, 2, 3):
        slots.save(checkpoint(epochs))
    assert len(Checkpoints(tmp_path).latest().history) == 3
    (tmp_path / "slot-a.npz").write_bytes(damage((tmp_path / "slot-a.npz").read_bytes()))
    older, slots = (tmp_path / "slot-b.npz").read_bytes(), Checkpoints(tmp_path)
    assert slots.latest().arrays["weight"][0] == 2
    slots.save(checkpoint(3))
    assert (tmp_path / "slot-b.npz").read_bytes() == older
