"""Ways to test on one table of clips. Each rewrites its `fold` and `split`, so that all share one store."""

import numpy as np
import pandas as pd

from asc_keras.data.clips import load_clips
from asc_keras.data.datasets import get_dataset
from asc_keras.data.splits import folds_of, recording_groups, split_clips

GIVEN = "given"  # the source's own folds or split
DEVELOPMENT = "development"  # the folds, with the evaluation set kept out
EVALUATION = "evaluation"  # all folds train, and the evaluation set tests
SHUFFLED = "shuffled"  # folds of the same sizes that ignore recordings


def with_development_folds(clips: pd.DataFrame) -> pd.DataFrame:
    """A named evaluation set gains the folds of the data set that it extends."""
    names = clips["dataset"].unique() if "dataset" in clips and "fold" not in clips else []
    if len(names) != 1 or not names[0]:
        return clips
    dataset = get_dataset(names[0])
    if not (dataset.evaluation and dataset.extends):
        return clips
    development = load_clips(dataset.extends, copy=clips["copy"].iloc[0] if "copy" in clips else None)
    if "fold" not in development:
        return clips
    folds = clips["filename"].map(development.set_index("filename")["fold"])
    return clips.assign(fold=folds.fillna(-1).astype(int))


def has_evaluation(clips: pd.DataFrame) -> bool:
    return "fold" in clips and bool((_splits(clips) == "test").any())


def shares_recordings(clips: pd.DataFrame) -> bool:
    return len(set(recording_groups(clips))) < len(clips)


def arranged(clips: pd.DataFrame, protocol: str, *, most: int | None = None) -> pd.DataFrame:
    """The same rows under a protocol. Past `most`, an even share of each class is used."""
    if protocol == EVALUATION:
        clips = clips.drop(columns="fold")
    elif protocol != GIVEN and has_evaluation(clips):
        held = _splits(clips) == "test"
        clips = clips.assign(split=clips["split"].mask(held, "unused"), fold=clips["fold"].mask(held, -1))
    if most and len(clips) > most:
        used = clips[_splits(clips) != "unused"].sample(frac=1, random_state=0)
        kept = used.groupby("scene_label").head(max(10, most // clips["scene_label"].nunique())).index
        clips = clips.assign(split=_splits(clips).where(clips.index.isin(kept), "unused"))
    return _shuffled(clips) if protocol == SHUFFLED else clips


def _splits(clips: pd.DataFrame) -> pd.Series:
    return clips.get("split", pd.Series("train", clips.index))


def _shuffled(clips: pd.DataFrame) -> pd.DataFrame:
    """Clips of one class trade places, so every fold keeps its size and its balance."""
    folds, used = np.full(len(clips), -1), np.zeros(len(clips), bool)
    for fold in folds_of(clips):
        split = split_clips(clips, fold=fold, keep_split=True)
        folds[split.test] = fold
        used[np.r_[split.train, split.test]] = True
    random = np.random.RandomState(0)
    for label in sorted(set(clips["scene_label"])):
        rows = used & (clips["scene_label"] == label).to_numpy(bool)
        folds[rows] = random.permutation(folds[rows])
    return clips.assign(fold=folds, split=np.where(used, "train", "unused"))
