"""Scores that follow from counting right and wrong labels.

`counts` is (..., 3, classes): for each class, the clips that were rightly given it, that were given it, and
that belong to it. As in scikit-learn, a class that neither occurs nor is predicted has no scores (NaN) and
stays out of averages; any other precision or recall of 0/0 is 0.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from asc_keras.errors import InputError

HITS, GIVEN, SUPPORT = range(3)


def count_by_group(
    reference: np.ndarray, estimate: np.ndarray, groups: np.ndarray, *, num_groups: int, num_classes: int
) -> sparse.csr_array:
    """The flattened counts of each group, (groups, 3 * classes). The three arrays hold codes from 0."""
    right = reference == estimate
    rows = np.concatenate([groups[right], groups, groups])
    columns = np.concatenate(
        [reference[right], GIVEN * num_classes + estimate, SUPPORT * num_classes + reference]
    )
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(num_groups, 3 * num_classes))


def count(reference: np.ndarray, estimate: np.ndarray, num_classes: int) -> np.ndarray:
    parts = (reference[reference == estimate], estimate, reference)
    return np.stack([np.bincount(part, minlength=num_classes) for part in parts])


def ratio(numerator: np.ndarray, denominator: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    out = np.full(np.shape(numerator), otherwise, dtype=float)
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def class_f1(counts: np.ndarray) -> np.ndarray:
    return ratio(2 * counts[..., HITS, :], counts[..., GIVEN, :] + counts[..., SUPPORT, :])


def headline(counts: np.ndarray) -> np.ndarray:
    """Accuracy and macro F1, (..., 2)."""
    f1 = class_f1(counts)
    accuracy = ratio(counts[..., HITS, :].sum(axis=-1), counts[..., SUPPORT, :].sum(axis=-1))
    return np.stack([accuracy, ratio(np.nansum(f1, axis=-1), np.isfinite(f1).sum(axis=-1))], axis=-1)


def class_scores(counts: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    """Each class against the rest."""
    hits, given, support = counts
    clips = support.sum()
    errors = given + support - 2 * hits
    scores = pd.DataFrame(
        {
            "precision": ratio(hits, given, 0),
            "recall": ratio(hits, support, 0),
            "specificity": 1 - ratio(given - hits, clips - support),
            "f1": class_f1(counts),
            "accuracy": 1 - errors / clips,
            "error_rate": errors / clips,
        },
        index=labels.rename("class"),
    )
    return scores.where(scores["f1"].notna(), axis=0)


def macro_f1(reference: ArrayLike, estimate: ArrayLike) -> float:
    """The mean F1 over the classes that occur in either sequence of labels."""
    reference, estimate = np.asarray(reference), np.asarray(estimate)
    if reference.ndim != 1 or reference.shape != estimate.shape or not reference.size:
        raise InputError(
            f"Expected two equally long lists of labels; got shapes {reference.shape} and {estimate.shape}."
        )
    codes, labels = pd.factorize(np.concatenate([reference, estimate]))
    return float(headline(count(codes[: len(reference)], codes[len(reference) :], len(labels)))[1])
