"""Fitting a Gaussian mixture (scikit-learn) or an HMM (hmmlearn) to the frames of each class."""

import warnings

import numpy as np
from hmmlearn.base import ConvergenceMonitor
from hmmlearn.hmm import GaussianHMM
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from asc_keras.classical.inner_folds import Split
from asc_keras.classical.likelihoods import FrameModels
from asc_keras.classical.summaries import standardisation
from asc_keras.progress import progress_bar
from asc_keras.systems.classical import ClassicalRecipe, GmmRecipe, SvmHmmRecipe

# Noise of this many deviations floors the variances, or a Gaussian would collapse onto digital silence.
_DITHER = 0.1
_TOLERANCE = 0.01  # the gain in log-likelihood a frame at which training stops
_SCALE_PIECES = 500


def fit_frame_models(
    recipe: ClassicalRecipe, frames: np.ndarray, labels: np.ndarray, splits: list[Split], *, seed: int
) -> tuple[FrameModels, np.ndarray]:
    """Models of all `(pieces, frames, descriptors)`, and each piece's out-of-fold log-likelihoods.

    A piece that no split holds out is scored by the final models.
    """
    everything = np.arange(len(labels))
    never_held = np.setdiff1d(everything, [index for _, held in splits for index in held])
    classes = labels.max() + 1
    rng = np.random.default_rng(seed)
    scores = np.empty((len(labels), classes))
    name = "Fitting mixtures" if isinstance(recipe, GmmRecipe) else "Fitting HMMs"
    with progress_bar(name, total=(len(splits) + 1) * classes, unit="model") as bar:
        for train, held in [*splits, (everything, never_held)]:
            sample = frames[rng.permutation(train)[:_SCALE_PIECES]]
            centre, scale = standardisation(sample.reshape(-1, frames.shape[2]))
            fitted = []
            for label in range(classes):
                chosen = rng.permutation(train[labels[train] == label])
                sequences = frames[chosen[: max(1, recipe.max_frames // frames.shape[1])]]
                fitted.append(_fit_class(recipe, (sequences - centre) / scale, rng))
                bar.update()
            means, variances, *others = map(np.stack, zip(*fitted, strict=True))
            models = FrameModels(means * scale + centre, variances * scale**2, *others)
            scores[held] = models.log_likelihoods(frames[held])
    return models, scores


def _fit_class(
    recipe: ClassicalRecipe, sequences: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The fields of `FrameModels` for one class."""
    count, length, descriptors = sequences.shape
    least = 10 * recipe.components if isinstance(recipe, GmmRecipe) else recipe.states * (recipe.states + 10)
    count = max(count, -(-least // length))  # a very small class is repeated
    frames = rng.normal(np.resize(sequences, (count * length, descriptors)), _DITHER)
    seed = int(rng.integers(2**31))
    if isinstance(recipe, GmmRecipe):
        return _fit_mixture(recipe, frames, seed)
    return _fit_hmm(recipe, frames, [length] * count, seed)


def _fit_mixture(recipe: GmmRecipe, frames: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    mixture = GaussianMixture(
        recipe.components,
        covariance_type="diag",
        tol=_TOLERANCE,
        reg_covar=_DITHER**2,
        max_iter=recipe.iterations,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(frames)
    return mixture.means_, mixture.covariances_, mixture.weights_


def _fit_hmm(
    recipe: SvmHmmRecipe, frames: np.ndarray, lengths: list[int], seed: int
) -> tuple[np.ndarray, ...]:
    states = recipe.states
    # The priors keep an unused state finite and every transition possible.
    hmm = GaussianHMM(
        states, transmat_prior=2, means_weight=1e-3, covars_weight=2, params="tmc", init_params=""
    )
    hmm.monitor_ = _QuietMonitor(_TOLERANCE * len(frames), recipe.iterations, verbose=False)
    hmm.n_iter = recipe.iterations
    hmm.startprob_ = np.full(states, 1 / states)  # a piece starts anywhere in its scene
    hmm.transmat_ = (np.eye(states) + 1 / states) / 2
    hmm.means_ = KMeans(states, n_init=1, max_iter=20, random_state=seed).fit(frames).cluster_centers_
    hmm.covars_ = np.tile(frames.var(axis=0), (states, 1))
    hmm.fit(frames, lengths)
    return hmm.means_, np.diagonal(hmm.covars_, axis1=1, axis2=2), hmm.startprob_, hmm.transmat_


class _QuietMonitor(ConvergenceMonitor):
    """With priors the likelihood may dip at the optimum, which hmmlearn would log as a fault."""

    def report(self, log_prob: float) -> None:
        self.history.append(log_prob)
        self.iter += 1
