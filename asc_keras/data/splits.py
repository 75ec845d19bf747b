"""Splits that keep each recording on one side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from asc_keras.errors import InputError

MADE_FOLDS = 5
PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class Split:
    """Row numbers of a clip table. `notes` says in words what a reader of the scores should know."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    left_out: np.ndarray
    fold: int | None
    notes: tuple[str, ...]


def recording_groups(clips: pd.DataFrame) -> np.ndarray:
    """A number for each clip, shared by clips with one identifier, one file, or the same audio."""
    rows, nodes, count = [], [], len(clips)
    for column in ("identifier", "filename", "digest"):
        if column in clips:
            known = np.flatnonzero(clips[column].fillna("") != "")
            codes, values = pd.factorize(clips[column].iloc[known])
            rows.append(known)
            nodes.append(count + codes)
            count += len(values)
    links = np.concatenate(rows), np.concatenate(nodes)
    _, components = connected_components(
        coo_array((np.ones(len(links[0])), links), (count, count)), directed=False
    )
    return pd.factorize(components[: len(clips)])[0]


def grouped_folds(labels: np.ndarray, groups: np.ndarray, *, count: int, seed: int = 0) -> np.ndarray:
    """A fold from 0 to `count - 1` for each clip, stratified, with groups kept whole.

    The only group of a class gets -1: it can only ever be trained on. This is not scikit-learn's
    `StratifiedGroupKFold`, whose result changes between versions, because a run must resume anywhere.
    """
    classes, group_of = np.unique(labels, return_inverse=True)[1], np.unique(groups, return_inverse=True)[1]
    counts = coo_array((np.ones(len(classes)), (group_of, classes))).tocsr()
    single = np.bincount(counts.indices) == 1
    shuffled = np.random.RandomState(seed).permutation(counts.shape[0])
    held = np.zeros((count, counts.shape[1]))
    sizes = np.bincount(group_of)
    fold_of = np.full(len(sizes), -1)
    # Larger groups go first, but only by powers of two, so that the order among like ones is random.
    for group in shuffled[np.argsort(-np.log2(sizes[shuffled]).astype(int), kind="stable")]:
        entries = slice(*counts.indptr[group : group + 2])
        present, amounts = counts.indices[entries], counts.data[entries]
        if not single[present].any():
            fold_of[group] = np.lexsort((held.sum(axis=1), held[:, present] @ amounts))[0]
            held[fold_of[group], present] += amounts
    return fold_of[group_of]


def folds_of(clips: pd.DataFrame) -> list[int]:
    """The folds that cross-validation goes through: those given, or those that would be made."""
    return sorted(int(fold) for fold in np.unique(_folds(clips, recording_groups(clips))) if fold >= 0)


def split_clips(clips: pd.DataFrame, *, fold: int | None = None, keep_split: bool = False) -> Split:
    """Split by the table's `split` or `fold` column, or else by five made folds.

    `fold` is the test fold, by default the first. Training clips that share a recording with a
    validation or test clip are left out, unless `keep_split`.
    """
    groups = recording_groups(clips)
    parts, fold, notes = _parts(clips, groups, fold)
    train, validation, test = (np.flatnonzero(parts == part) for part in PARTS)
    left_out = np.zeros(0, int)
    shared = np.isin(groups[train], groups[np.r_[validation, test]])
    if shared.any():
        outcome = "They were kept, so the scores are too high." if keep_split else "They were left out."
        notes.append(f"{shared.sum()} training clips share a recording with held-out clips. {outcome}")
        if not keep_split:
            train, left_out = train[~shared], train[shared]
    if "identifier" not in clips or (clips["identifier"].fillna("") == "").any():
        notes.append(
            "It is not known for every file which recording it came from, so those files count as "
            "independent. If some belong together, the scores are too high: give an identifier, or group_by."
        )
    labels = clips["scene_label"].to_numpy()
    if len(set(labels[train])) < 2:
        left = f"only {labels[train[0]]!r}" if len(train) else "no clips"
        raise InputError(f"Training needs two classes or more, but the split leaves it {left}.")
    for these, those, what in ((test, train, "Tested but never trained on"), (train, test, "Never tested")):
        if lacking := sorted(set(labels[these]) - set(labels[those])):
            notes.append(f"{what}: {', '.join(lacking)}.")
    return Split(train, validation, test, left_out, fold, tuple(notes))


def rows_of(clips: pd.DataFrame, split: str, *, fold: int | None = None) -> np.ndarray:
    """The row numbers of one part of the split, or of "all" clips."""
    if split not in (*PARTS, "all"):
        raise InputError(f"Expected split to be train, validation, test or all, received {split!r}.")
    return np.arange(len(clips)) if split == "all" else getattr(split_clips(clips, fold=fold), split)


def whole_split(clips: pd.DataFrame) -> Split:
    """Every clip in training, for a final model."""
    require_classes(clips)
    nothing = np.zeros(0, int)
    note = "This model was trained on all clips, so it has no scores of its own."
    return Split(np.arange(len(clips)), nothing, nothing, nothing, None, (note,))


def require_classes(clips: pd.DataFrame) -> None:
    if clips["scene_label"].nunique() < 2:
        raise InputError(
            f"Training needs two classes or more, but every clip is {clips['scene_label'].iloc[0]!r}."
        )


def _parts(
    clips: pd.DataFrame, groups: np.ndarray, fold: int | None
) -> tuple[np.ndarray, int | None, list[str]]:
    require_classes(clips)
    given = clips["split"].to_numpy(object) if "split" in clips else np.full(len(clips), "train", object)
    if "test" in given and (fold is None or "fold" not in clips):
        if fold not in (None, 1):
            raise InputError(
                f"There is no fold {fold}: these clips have one given split into train and test."
            )
        return given, None, []
    if "validation" in given and "fold" not in clips and fold is None:
        return (
            np.where(given == "validation", "test", given),
            None,
            ["The validation clips are the test part."],
        )
    folds = _folds(clips, groups)
    known = sorted({int(number) for number in folds if number >= 0})
    if not known:
        raise InputError(
            "No clip can be held out for testing, because each class has only one recording. "
            "Add recordings from other places or times."
        )
    fold = known[0] if fold is None else fold
    if fold not in known:
        raise InputError(f"There is no fold {fold}; the folds are {', '.join(map(str, known))}.")
    parts = np.where(given == "unused", "unused", np.where(folds == fold, "test", "train"))
    made = (
        f"No split was given, so {len(known)} folds were made, balanced by class and with recordings whole."
    )
    return parts, fold, [] if "fold" in clips else [made]


def _folds(clips: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """Each clip's fold; negative for clips that are never tested."""
    if "fold" in clips:
        return clips["fold"].fillna(-1).to_numpy(int)
    if "split" in clips and (clips["split"] == "test").any():
        return np.where(clips["split"] == "test", 1, -1)
    made = grouped_folds(clips["scene_label"].to_numpy(str), groups, count=MADE_FOLDS)
    return np.where(made < 0, -1, made + 1)
