"""From any source to a finished run folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras.data.simulated import is_simulated
from asc_keras.data.splits import PARTS, Split, folds_of, require_classes, split_clips, whole_split
from asc_keras.errors import InputError
from asc_keras.features.store import FeatureStore
from asc_keras.files import PathLike, as_path, patiently, short_digest, write_bytes
from asc_keras.inference.loading import MODEL_NAME
from asc_keras.locks import folder_lock
from asc_keras.progress import log
from asc_keras.systems.system import System
from asc_keras.systems.table import get_system
from asc_keras.training.checkpoints import Checkpoints
from asc_keras.workflows.evaluate import predictions_table
from asc_keras.workflows.features import Source, opened, store_for
from asc_keras.workflows.fitting import fit_system
from asc_keras.workflows.parents import Parent
from asc_keras.workflows.pooling import pool_folds
from asc_keras.workflows.runs import (
    Run,
    claim_folder,
    finish_run,
    fold_folder,
    is_finished,
    require_claimable,
)

_HISTORY_COLUMNS = ["epoch", "loss", "accuracy", "examples", "train_seconds"]


def train(
    source: Source,
    out: PathLike,
    *,
    system: str | System = "default",
    fold: int | str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    final: bool = False,
    group_by: str | None = None,
    copy: PathLike | None = None,
    keep_split: bool = False,
    checkpoint_seconds: float = 60,
    parent: Parent | None = None,
) -> Run:
    """Train a system on a source, score it on the test part, and leave everything in the folder `out`.

    Run again, it resumes, or returns the finished run. `fold` is the test fold, or "all" to
    cross-validate. `final` trains on every clip, and so gives no scores. `keep_split` keeps training
    clips that share a recording with test clips. `seed` changes the training, never the split.
    `parent` is the saved model that `fine_tune` or `distil` builds on.
    """
    system = get_system(system) if epochs is None else get_system(system).with_recipe(epochs=epochs)
    folder, fold = as_path(out), parsed_fold(fold)
    if final and fold is not None:
        raise InputError("A final model trains on all clips, so it has no fold.")
    if not 0 <= seed < 2**31:
        raise InputError(f"Expected a seed from 0 to {2**31 - 1}, received {seed}.")
    claim = {"settings": system.settings(), "seed": seed, "final": final, "keep_split": keep_split}
    claim["parent"] = parent and parent.claim()
    require_claimable(folder, {**claim, "cross_validation": fold == "all"})
    found = opened(source, group_by=group_by, copy=copy)
    if isinstance(found, pd.DataFrame):  # what can be refused is refused before the long work
        require_classes(found)
        if not final:
            for number in _test_folds(found) if isinstance(fold, str) else [fold]:
                split_clips(found, fold=number, keep_split=keep_split)
    with folder_lock(folder):
        store = (parent.store_for if parent else store_for)(system, found, folder / "features")

        def split_of(fold: int | None) -> Split:
            if store.lost_test_part:  # or another split would quietly take its place
                raise InputError(f"None of the test clips could be read. {store.lost_test_part}")
            split = split_clips(store.clips, fold=fold, keep_split=keep_split)
            return parent.unheard(split, store.clips) if parent else split

        if not isinstance(fold, str):
            split = whole_split(store.clips) if final else split_of(fold)
            return _train_split(system, store, split, folder, claim, checkpoint_seconds, parent)
        splits = {number: split_of(number) for number in _test_folds(store.clips)}
        claim_folder(folder, {**claim, "cross_validation": True, "data": _data_claim(store)})
        if is_finished(folder):
            return _returned(Run(folder))
        runs = []
        for number, split in splits.items():
            with folder_lock(place := fold_folder(folder, number)):
                runs.append(_train_split(system, store, split, place, claim, checkpoint_seconds, parent))
            log.info("Fold %d: accuracy %.1f %%.", number, 100 * runs[-1].metrics["accuracy"])
        return pool_folds(runs, folder)


def parsed_fold(fold: int | str | None) -> int | str | None:
    text = str(fold).strip().lower()
    if fold is None or text == "all":
        return None if fold is None else text
    if not text.isdecimal():
        raise InputError(f"Expected fold to be a number or 'all', received {fold!r}.")
    return int(text)


def _test_folds(clips: pd.DataFrame) -> list[int]:
    """The folds of a cross-validation. Where there are none, splitting by the first says why."""
    return folds_of(clips) or [1]


def _train_split(
    system: System,
    store: FeatureStore,
    split: Split,
    folder: Path,
    claim: dict[str, Any],
    checkpoint_seconds: float,
    parent: Parent | None = None,
) -> Run:
    claim_folder(folder, {**claim, "cross_validation": False, "fold": split.fold, "data": _data_claim(store)})
    checkpoints = Checkpoints(folder / "checkpoints", seconds=checkpoint_seconds)
    if not is_finished(folder):
        fitted = fit_system(system, store, split, seed=claim["seed"], checkpoints=checkpoints, parent=parent)
        patiently(lambda: write_bytes(folder / MODEL_NAME, fitted.file))
        parts = {part: getattr(split, part) for part in (*PARTS, "left_out")}
        labels = store.clips["scene_label"]
        summary = {
            "system": system.name,
            "seed": claim["seed"],
            "fold": split.fold,
            "classes": fitted.classifier.classes,
            "settings": claim["settings"],
            "parent": parent and parent.claim(),
            "features": store.settings and asdict(store.settings),
            "device": fitted.device,
            "details": fitted.details,
            "clips": {**{part: len(rows) for part, rows in parts.items()}, "skipped": len(store.skipped)},
            "class_counts": {
                part: labels.iloc[parts[part]].value_counts().reindex(store.classes, fill_value=0).to_dict()
                for part in PARTS
                if len(parts[part])
            },
            "notes": [*split.notes, *_data_notes(store)],
        }
        history = pd.DataFrame(fitted.history) if fitted.history else pd.DataFrame(columns=_HISTORY_COLUMNS)
        finish_run(folder, summary, predictions_table(fitted.classifier, store, split.test), history)
    checkpoints.clear()
    return _returned(Run(folder))


def _returned(run: Run) -> Run:
    """A finished run is never redone. Its scores hold without its models, which may have made room."""
    for one in run.folds or [run]:
        if not one.model_path.exists():
            log.warning("%s has been removed. To get it again, train into another folder.", one.model_path)
    return run


def _data_claim(store: FeatureStore) -> dict[str, Any]:
    """Changes with the audio, its labels, its groups and its split, but not with where it lies."""

    def digest_of(*columns: str) -> str:
        return short_digest([store.clips[name].tolist() for name in columns if name in store.clips])

    return {
        "clips": len(store),
        "features": store.settings and asdict(store.settings),
        "the audio's digest": digest_of("digest"),
        "the labels' digest": digest_of("scene_label"),
        "the split's digest": digest_of("identifier", "fold", "split"),
    }


def _data_notes(store: FeatureStore) -> list[str]:
    notes = []
    if len(store.skipped):
        examples = ", ".join(store.skipped["filename"][:5])
        notes.append(f"{len(store.skipped)} clips could not be read and were skipped, such as {examples}.")
    if is_simulated(store.clips):
        notes.append("These scenes are simulated. Scores on them are no evidence of accuracy on real audio.")
    return notes
