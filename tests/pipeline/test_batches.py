import numpy as np
import pytest

import asc_keras as asc
from asc_keras.backend import keras, tf
from asc_keras.pipeline.batches import batches_at
from asc_keras.pipeline.sampling import BatchSampler


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Band 0 holds the clip's number, band 1 the frame's, band 2 the channel's."""
    stacks = np.stack(np.meshgrid(np.arange(50), np.arange(40), np.arange(2), indexing="ij"), axis=1)
    parts = ["train"] * 42 + ["test"] * 8
    folder = tmp_path_factory.mktemp("store")
    return asc.import_features(
        stacks, folder, axes="clips bands frames channels", labels=np.arange(50) % 2, split=parts
    )


def epoch(dataset):
    return [np.concatenate(part) for part in zip(*dataset.as_numpy_iterator(), strict=True)]


def test_each_epoch_is_a_new_full_shuffle_with_crops_and_swaps(store):
    dataset = asc.make_dataset(store, batch_size=8, crop=10)
    (first, labels), (second, _) = epoch(dataset), epoch(dataset)
    assert len(dataset) == 6 and first.shape == (42, 3, 10, 2) and first.dtype == np.float32
    assert sorted(first[:, 0, 0, 0]) == sorted(second[:, 0, 0, 0]) == list(range(42))
    assert first[:, 0, 0, 0].tolist() != second[:, 0, 0, 0].tolist()
    np.testing.assert_array_equal(labels.argmax(axis=1), first[:, 0, 0, 0] % 2)
    assert (np.diff(first[:, 1], axis=1) == 1).all() and len(set(first[:, 1, 0, 0])) > 15
    assert {tuple(pair) for pair in first[:, 2, 0].tolist()} == {(0, 1), (1, 0)}
    np.testing.assert_array_equal(epoch(asc.make_dataset(store, batch_size=8, crop=10))[0], first)


def test_test_clips_are_never_augmented(store):
    gain = [asc.augmentations.RandomGain()]
    stacks, _ = epoch(asc.make_dataset(store, split="test", augmentations=gain))
    np.testing.assert_array_equal(stacks, [store.stack(row) for row in range(42, 50)])
    assert (epoch(asc.make_dataset(store, augmentations=gain))[0] % 1).any()


@pytest.mark.parametrize("frames", [10, 400], ids=["plain", "compiled"])
def test_float16_crops_are_mixed_in_float32_by_their_labels_weights(frames):
    pieces = np.random.default_rng(0).normal(size=(4, 128, frames, 1)).astype(np.float16)
    sampler = BatchSampler(list(pieces), np.eye(4, dtype=np.float32), 4, frames)
    stacks, labels = epoch(batches_at(tf.data.Dataset.range(1), sampler, alpha=4))
    assert stacks.dtype == np.float32 and labels.max() < 1
    np.testing.assert_allclose(stacks, np.tensordot(labels, pieces.astype(np.float32), 1), atol=1e-5)


def test_a_batch_depends_on_seed_and_step_alone(store):
    def from_step(step, seed):
        sampler = BatchSampler(
            store.pieces(range(50)), np.eye(50, dtype=np.float32), 8, 10, seed, full_batches=True
        )
        return epoch(batches_at(tf.data.Dataset.range(step, 20), sampler, alpha=0.4))[0]

    np.testing.assert_array_equal(from_step(0, 1)[9 * 8 :], from_step(9, 1))
    assert not np.array_equal(from_step(9, 1), from_step(9, 2))


def test_weights_decide_how_often_a_piece_is_drawn(store):
    weights = np.array([3.0, 0.5, 0.5, 0.5, 0.5])
    sampler = BatchSampler(store.pieces(range(5)), np.eye(5, dtype=np.float32), 5, 10, weights=weights)
    np.testing.assert_allclose(
        np.mean([sampler.batch(step)[1].sum(axis=0) for step in range(300)], axis=0), weights, atol=0.1
    )


def test_a_users_own_fit_saves_as_a_classifier(tiny_store, tiny_clips, tmp_path):
    layers = keras.layers
    keras.utils.set_random_seed(0)
    pooling = [layers.AveragePooling2D((4, 32)), layers.Flatten(), layers.BatchNormalization(momentum=0.5)]
    model = keras.Sequential([keras.Input((128, 32, 2)), *pooling, layers.Dense(3, activation="softmax")])
    model.compile(keras.optimizers.Adam(0.02), "categorical_crossentropy")
    mixup = asc.MixupLayer(0.2)
    batches = asc.make_dataset(tiny_store, batch_size=12, crop=32).map(mixup)
    model.fit(batches, epochs=15, callbacks=[asc.MixupCallback(mixup)], verbose=0)
    path = asc.save_classifier(model, tmp_path / "own.h5", store=tiny_store)
    assert (asc.predict(path, tiny_clips["path"])["label"] == tiny_clips["scene_label"]).mean() > 0.8
