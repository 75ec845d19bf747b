import numpy as np
import pytest
import scipy.special

from asc_keras.backend import keras
from asc_keras.models.statistics import segment_statistics
from asc_keras.pipeline.sampling import BatchSampler
from asc_keras.training.data import balancing_weights, fair_order
from asc_keras.training.kernel_heads import fit_head, fit_scales
from asc_keras.training.statistics_branch import head_layers


def blobs(count, seed):
    labels = np.arange(count) % 3
    noise = np.random.default_rng(seed).normal(size=(count, 2, 6))
    return (noise + 0.9 * np.eye(3, 6)[labels][:, None]).astype(np.float32), labels


def test_the_layers_compute_the_heads_scores():
    statistics, labels = blobs(60, 0)
    head, x = fit_head(statistics, labels, num_classes=3, seed=0), keras.Input((2, 6))
    np.testing.assert_allclose(
        keras.Model(x, head_layers(x, head))(statistics), head.scores(statistics), atol=1e-4
    )


def test_confidence_matches_accuracy_on_fresh_data():
    (statistics, labels), (fresh, truth) = blobs(400, 0), blobs(6000, 1)
    (scale,) = fit_scales([statistics], labels, np.arange(400) % 4, num_classes=3, seed=0)
    probabilities = scipy.special.softmax(
        scale * fit_head(statistics, labels, num_classes=3, seed=0).scores(fresh), axis=1
    )
    accuracy = (probabilities.argmax(axis=1) == truth).mean()
    assert accuracy > 0.6 and probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


@pytest.mark.parametrize(("bands", "channels"), [(40, 1), (60, 2), (3, 6)])
def test_gain_moves_the_levels_and_nothing_else(bands, channels):
    stack, x = (
        np.random.default_rng(0).normal(size=(1, bands, 64, channels)),
        keras.Input((bands, 64, channels)),
    )
    model = keras.Model(x, segment_statistics(x, 2))
    quiet, loud = np.asarray(model(np.concatenate([stack, stack + 3])))
    levels = bands + min(bands, 32)
    np.testing.assert_allclose(quiet[1, :bands], stack[0, :, 32:].mean(axis=(1, 2)), atol=1e-5)
    np.testing.assert_allclose(loud[:, :levels] - quiet[:, :levels], 3, atol=1e-4)
    np.testing.assert_allclose(loud[:, levels:], quiet[:, levels:], atol=1e-4)


def test_rare_classes_weigh_more_and_survive_subsampling():
    labels = np.array([0] * 16 + [1])
    assert balancing_weights(labels)[[0, -1]] == pytest.approx([17 / 20, 17 / 5])
    assert set(labels[fair_order(labels, 0)[:2]]) == {0, 1}


def test_crops_pass_over_silence():
    piece = np.full((4, 200, 1), -18, np.float16)
    piece[:, 150] = 0
    sampler = BatchSampler([piece] * 50, np.ones((50, 1), np.float32), 50, 20, audible_crops=True)
    assert (sampler.batch(0)[0].max(axis=(1, 2, 3)) == 0).all()
