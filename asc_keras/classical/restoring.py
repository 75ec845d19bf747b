"""A classical model from saved arrays, which may be a stranger's: every shape and range is checked."""

from collections.abc import Mapping

import numpy as np

from asc_keras import limits
from asc_keras.classical.likelihoods import FrameModels
from asc_keras.classical.model import ClassicalModel
from asc_keras.classical.summaries import STATISTIC_NAMES
from asc_keras.classical.svm import Svm
from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import DESCRIPTOR_NAMES
from asc_keras.systems.classical import MOST_GAUSSIANS

KINDS = ("svm-hmm", "gmm")
_MOST_GAUSSIANS_IN_ALL = 2**17

Arrays = Mapping[str, np.ndarray]


def restore_classical(kind: str, arrays: Arrays) -> ClassicalModel:
    """The model whose `kind` and `arrays()` these are."""
    if kind not in KINDS:
        raise InputError(f"Expected a classical model's kind to be one of {KINDS}, received {kind!r}.")
    trained = _integers(arrays, "trained", (range(2, limits.CLASSES + 1),), 0, 1).astype(bool)
    rows = len(DESCRIPTOR_NAMES)
    descriptors = _integers(arrays, "descriptors", (range(1, rows + 1),), 0, rows - 1)
    classes = int(trained.sum())
    _require(classes >= 2, "trained", "marks fewer than two classes")
    frame_models, svm = None, None
    if kind == "gmm" or "means" in arrays:
        hmm = kind != "gmm"
        frame_models = _frame_models(arrays, classes, rows if hmm else len(descriptors), hmm=hmm)
    if kind == "svm-hmm":
        svm = _svm(
            arrays, classes, len(descriptors) * len(STATISTIC_NAMES) + (classes if frame_models else 0)
        )
    frame_step = int(_integers(arrays, "frame_step", (), 1, 2**31))
    sharpness = float(_positives(arrays, "sharpness", ()))
    return ClassicalModel(trained, descriptors, frame_step, sharpness, frame_models, svm)


def _frame_models(arrays: Arrays, classes: int, descriptors: int, *, hmm: bool) -> FrameModels:
    most = min(MOST_GAUSSIANS, _MOST_GAUSSIANS_IN_ALL // classes)
    weights = _positives(arrays, "weights", (classes, range(1, most + 1)))
    return FrameModels(
        means=_numbers(arrays, "means", (*weights.shape, descriptors)),
        variances=_positives(arrays, "variances", (*weights.shape, descriptors)),
        weights=weights,
        transitions=_positives(arrays, "transitions", (*weights.shape, weights.shape[1])) if hmm else None,
    )


def _svm(arrays: Arrays, classes: int, inputs: int) -> Svm:
    counts = _integers(arrays, "support_counts", (classes,), 0, 2**31)
    vectors = int(counts.sum())
    return Svm(
        centre=_numbers(arrays, "centre", (inputs,)),
        projection=_numbers(arrays, "projection", (inputs, inputs)),
        cost=_positives(arrays, "cost", ()),
        gamma=_positives(arrays, "gamma", ()),
        support_vectors=_numbers(arrays, "support_vectors", (vectors, inputs)),
        support_counts=counts,
        coefficients=_numbers(arrays, "coefficients", (vectors, classes)),
        intercepts=_numbers(arrays, "intercepts", (classes, classes)),
    )


def _numbers(arrays: Arrays, name: str, shape: tuple[int | range, ...]) -> np.ndarray:
    """The named array as float64; a range in `shape` allows any size in it."""
    _require(name in arrays, name, "is missing")
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(
        size in wanted if isinstance(wanted, range) else size == wanted
        for size, wanted in zip(array.shape, shape, strict=True)
    )
    _require(fits, name, f"has shape {array.shape}, not {shape}")
    _require(array.dtype.kind in "biuf" and np.isfinite(array).all(), name, "is not all finite numbers")
    return array.astype(np.float64, copy=False)


def _positives(arrays: Arrays, name: str, shape: tuple[int | range, ...]) -> np.ndarray:
    array = _numbers(arrays, name, shape)
    _require((array > 0).all(), name, "is not all positive")
    return array


def _integers(arrays: Arrays, name: str, shape: tuple[int | range, ...], low: int, high: int) -> np.ndarray:
    array = _numbers(arrays, name, shape)
    allowed = (low <= array) & (array <= high) & (array == np.rint(array))
    _require(allowed.all(), name, f"is not all integers from {low} to {high}")
    return array.astype(np.int64)


def _require(condition: bool | np.bool_, name: str, fault: str) -> None:
    if not condition:
        raise InputError(f"The classical model is damaged: its array {name!r} {fault}.")
