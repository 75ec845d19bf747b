"""Training a classical system on the pieces of a training part."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from asc_keras.classical.frame_training import fit_frame_models
from asc_keras.classical.inner_folds import calibrate, even_sample, held_out, inner_splits
from asc_keras.classical.likelihoods import hmm_evidence
from asc_keras.classical.model import ClassicalModel
from asc_keras.classical.selection import select_descriptors
from asc_keras.classical.summaries import check_pieces, inner_frames, statistics
from asc_keras.classical.svm_training import fit_svm
from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import DESCRIPTOR_NAMES, MFCC_NAMES
from asc_keras.progress import log, progress_bar
from asc_keras.systems.classical import ClassicalRecipe, GmmRecipe


def fit_classical(
    recipe: ClassicalRecipe,
    pieces: Sequence[np.ndarray] | np.ndarray,
    labels: ArrayLike,
    folds: ArrayLike,
    *,
    num_classes: int,
    seed: int = 0,
) -> ClassicalModel:
    """Train on `(42, frames, 1)` pieces of one length, each read once.

    `folds` gives each piece an inner fold that keeps recordings whole, or -1 never to hold it out.
    Selection, the search, the HMM scores that the SVM learns from and calibration all use these folds.
    """
    labels, folds = np.asarray(labels), np.asarray(folds)
    if not labels.shape == folds.shape == (len(pieces),):
        raise InputError(f"Expected a label and a fold for each of {len(pieces)} pieces.")
    trained = np.isin(np.arange(num_classes), labels)
    present, labels = np.unique(labels, return_inverse=True)
    if not 2 <= len(present) == trained.sum():
        raise InputError(f"Expected two or more labels from 0 to {num_classes - 1}, received {present}.")
    splits = inner_splits(labels, folds)
    if not splits:
        log.warning(
            "Too few recordings to hold any out: training with no selection, HMMs, search or calibration."
        )
    summaries, frames = _summarise(pieces, recipe.frame_step)

    with threadpool_limits(1):  # the matrices are small: threads would only wait for each other
        if isinstance(recipe, GmmRecipe):
            rows = np.arange(len(MFCC_NAMES))
            mixtures, scores = fit_frame_models(recipe, frames[..., : len(rows)], labels, splits, seed=seed)
            sharpness = 1.0
            if splits:
                held = held_out(splits)
                _, sharpness = calibrate(lambda factor: factor * scores[held], labels[held])
            return ClassicalModel(trained, rows, recipe.frame_step, sharpness, mixtures)

        rows, hmms, evidence = np.arange(len(DESCRIPTOR_NAMES)), None, np.empty((len(labels), 0))
        if recipe.selection and splits:
            sample = even_sample(labels, folds, recipe.selection_pieces, seed)
            rows = select_descriptors(
                summaries[sample], labels[sample], folds[sample], method=recipe.selection
            )
        if recipe.hmm and splits:
            hmms, scores = fit_frame_models(recipe, frames, labels, splits, seed=seed)
            evidence = hmm_evidence(scores)
        svm, sharpness = fit_svm(recipe, summaries[:, rows], evidence, labels, folds, seed=seed)
        return ClassicalModel(trained, rows, recipe.frame_step, sharpness, hmms, svm)


def _summarise(pieces: Sequence[np.ndarray] | np.ndarray, frame_step: int) -> tuple[np.ndarray, np.ndarray]:
    """Every piece's statistics, and its thinned frames in the precision that they came in."""
    shape = pieces[0].shape
    check_pieces((len(pieces), *shape))
    summaries, thinned = [], []
    for index in progress_bar("Summarising", range(len(pieces)), unit="piece"):
        piece = pieces[index]
        if piece.shape != shape:
            raise InputError(f"Expected pieces of one shape, received {shape} and {piece.shape}.")
        frames = inner_frames(piece[None])
        summaries.append(statistics(frames))
        thinned.append(frames[:, ::frame_step].astype(piece.dtype))
    return np.concatenate(summaries), np.concatenate(thinned)
