import numpy as np
import pytest
import scipy.stats
from hmmlearn.hmm import GaussianHMM
from scipy.special import softmax
from sklearn.feature_selection import f_classif
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from asc_keras.classical import selection
from asc_keras.classical.frame_training import fit_frame_models
from asc_keras.classical.inner_folds import calibrate, even_sample, inner_splits
from asc_keras.classical.likelihoods import FrameModels
from asc_keras.classical.summaries import inner_frames, statistics
from asc_keras.classical.svm import Svm, coupled_logits
from asc_keras.classical.svm_training import pairwise_arrays, within_class_whitening
from asc_keras.systems.classical import SvmHmmRecipe


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_statistics_equal_scipys(rng):
    frames = rng.gamma(2, size=(3, 50, 42))
    means = frames.mean(axis=1)
    means[:, 13:39] = 0
    first, second = (np.mean(np.diff(frames, order, axis=1) ** 2, axis=1) for order in (1, 2))
    variance, skewness = frames.var(axis=1), scipy.stats.skew(frames, axis=1)
    expected = [means, np.log(variance), skewness, np.log(first / variance), np.log(second / first)]
    np.testing.assert_allclose(statistics(frames), np.stack(expected, axis=2), atol=1e-6)


def test_only_long_pieces_lose_their_ends():
    piece = np.tile(np.arange(30.0)[:, None], (1, 42, 1, 1))
    assert inner_frames(piece)[0, :, 0].tolist() == list(range(5, 25))
    assert inner_frames(piece[:, :, :3])[0, :, 0].tolist() == [0, 1, 2]


def test_frequencies_go_on_a_logarithmic_scale():
    low, high = inner_frames(np.tile([[0.5], [2.0]], (1, 42, 1, 1)))[0]
    np.testing.assert_allclose(high - low, [1.5] * 39 + [np.log(4)] * 3, atol=0.01)


def test_hmm_scores_equal_hmmlearns_even_for_outliers(rng):
    models = FrameModels(
        means=rng.normal(size=(2, 3, 4)),
        variances=rng.uniform(0.1, 2, (2, 3, 4)),
        weights=rng.dirichlet(np.ones(3), 2),
        transitions=rng.dirichlet(np.ones(3), (2, 3)),
    )
    frames = rng.normal(size=(5, 200, 4))
    frames[0, 7] = 500
    expected = np.empty((5, 2))
    for label in range(2):
        hmm = GaussianHMM(3)
        hmm.means_, hmm.covars_, hmm.startprob_, hmm.transmat_ = (array[label] for array in models)
        expected[:, label] = [hmm.score(sequence) / 200 for sequence in frames]
    np.testing.assert_allclose(models.log_likelihoods(frames), expected, rtol=1e-9)


def test_mixture_scores_equal_scikit_learns(rng):
    frames = rng.normal(size=(6, 40, 3))
    mixture = GaussianMixture(4, covariance_type="diag", random_state=0).fit(frames.reshape(-1, 3))
    models = FrameModels(mixture.means_[None], mixture.covariances_[None], mixture.weights_[None])
    np.testing.assert_allclose(models.log_likelihoods(frames)[:, 0], [mixture.score(f) for f in frames])


def test_hmm_training_recovers_the_chain(rng):
    states = (rng.random((20, 100)) < 0.1).cumsum(axis=1) % 2
    frames = rng.normal(100 + 30 * states[..., None], 5)
    models, _ = fit_frame_models(SvmHmmRecipe(states=2), frames, np.zeros(20, int), [], seed=0)
    np.testing.assert_allclose(np.sort(models.means.ravel()), [100, 130], atol=1)
    np.testing.assert_allclose(np.sqrt(models.variances), 5, atol=0.5)
    np.testing.assert_allclose(models.transitions[0], [[0.9, 0.1], [0.1, 0.9]], atol=0.03)


def test_a_piece_is_scored_by_hmms_that_never_saw_its_fold(rng):
    labels, folds = np.repeat([0, 1], 4), np.tile([0, 0, 1, 1], 2)
    frames = rng.normal(size=(8, 30, 2)) + 20 * folds[:, None, None]
    models, scores = fit_frame_models(SvmHmmRecipe(), frames, labels, inner_splits(labels, folds), seed=0)
    assert scores.max() < -50 < models.log_likelihoods(frames).min()


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_svm_margins_equal_scikit_learns(rng, classes):
    labels = rng.integers(classes, size=60)
    inputs, unseen = rng.normal(labels[:, None], size=(60, 3)), rng.normal(size=(9, 3))
    machine = SVC(C=3, gamma=0.4, decision_function_shape="ovo").fit((inputs - 1) / 2, labels)
    svm = Svm(np.ones(3), np.eye(3) / 2, 3, 0.4, machine.support_vectors_, *pairwise_arrays(machine))
    expected = machine.decision_function((unseen - 1) / 2).reshape(9, -1) * (-1 if classes == 2 else 1)
    first, second = np.triu_indices(classes, 1)
    np.testing.assert_allclose(svm.margins(unseen)[:, first, second], expected, atol=1e-9)
    np.testing.assert_allclose(svm.margins(unseen)[:, second, first], -expected, atol=1e-9)


def test_full_whitening_makes_classes_round(rng):
    labels = np.arange(200) % 2
    noise = rng.normal(size=(200, 10)) @ rng.normal(size=(10, 10))
    values = noise + 5 * labels[:, None]
    points = values @ within_class_whitening(values.reshape(200, 2, 5), labels, strength=1 - 1e-9)
    within = np.cov(points[labels == 0].T) + np.cov(points[labels == 1].T)
    np.testing.assert_allclose(within / within[0, 0], np.eye(10), atol=1e-3)
    assert points.var(axis=0).sum() == pytest.approx(1)


def test_coupling_recovers_probabilities_from_their_odds(rng):
    logs = np.log(rng.dirichlet(np.ones(4), 3))
    np.testing.assert_allclose(coupled_logits(logs[:, :, None] - logs[:, None]), logs)


def test_calibration_finds_the_true_sharpness(rng):
    scores = rng.normal(size=(5000, 3))
    labels = (2.5 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibrate(lambda sharpness: sharpness * scores, labels)[1] == pytest.approx(2.5, rel=0.05)


def test_four_right_answers_do_not_give_certainty():
    labels = np.array([0, 1, 0, 1])
    _, sharpness = calibrate(lambda sharpness: sharpness * np.eye(2)[labels], labels)
    assert softmax([sharpness, 0])[0] == pytest.approx(11 / 12, abs=0.005)


def test_inner_splits_never_hold_out_a_whole_class():
    labels, folds = np.array([0, 0, 1, 1, 2, 2, 3]), np.array([0, 1, 0, 1, 1, 1, -1])
    splits = [(train.tolist(), held.tolist()) for train, held in inner_splits(labels, folds)]
    assert splits == [([1, 3, 4, 5, 6], [0, 2]), ([0, 2, 4, 5, 6], [1, 3])]
    assert inner_splits(labels[2:], folds[2:]) == []


def test_a_sample_keeps_rare_classes_in_every_fold():
    labels, folds = np.repeat([0, 1], [100, 2]), np.arange(102) % 2
    sample = even_sample(labels, folds, 12, seed=0)
    assert np.bincount(2 * labels[sample] + folds[sample]).tolist() == [5, 5, 1, 1]
    assert len(even_sample(labels, folds, 1, seed=0)) == 4
    assert even_sample(labels, folds, 500, seed=0).tolist() == list(range(102))


def test_anova_ranks_as_scikit_learn_does(rng):
    labels = rng.integers(3, size=40)
    values = rng.normal(labels[:, None, None] * rng.random((12, 5)))
    ratios = f_classif(values.reshape(40, -1), labels)[0].reshape(12, 5).mean(axis=1)
    assert selection.anova_ranking(values, labels).tolist() == np.argsort(-ratios).tolist()


def test_the_judge_of_subsets_is_kernel_ridge(rng):
    values, labels = rng.normal(size=(30, 2, 5)), np.arange(30) % 3
    train, held = np.arange(20), np.arange(20, 30)
    ridge = KernelRidge(alpha=selection._RIDGE, kernel="rbf", gamma=selection._GAMMA / 10)
    expected = ridge.fit(values[train].reshape(20, -1), np.eye(3)[labels[train]])
    scores = selection._held_out_scores(values, labels, [(train, held)])
    np.testing.assert_allclose(scores, expected.predict(values[held].reshape(10, -1)), atol=1e-9)


@pytest.mark.parametrize("method", ["backward", "anova"])
def test_selection_keeps_the_descriptors_that_tell_classes_apart(rng, method):
    labels, values = np.arange(120) % 4, rng.normal(size=(120, 8, 5))
    values[:, 2] += 1.5 * (labels[:, None] % 2)
    values[:, 5] += 1.5 * (labels[:, None] // 2)
    folds = np.arange(120) // 40
    assert selection.select_descriptors(values, labels, folds, method=method).tolist() == [2, 5]
