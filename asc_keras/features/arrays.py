"""A store from one big array of log-mel stacks with their labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.data.checks import with_one_spelling
from asc_keras.errors import InputError
from asc_keras.features.extraction import existing_index
from asc_keras.features.index import Index
from asc_keras.features.pickles import load_arrays
from asc_keras.features.precomputed import as_stack, stack_digest, usual_piece_shape
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.store import FeatureStore
from asc_keras.features.writer import StoreWriter
from asc_keras.files import PathLike, as_path
from asc_keras.locks import folder_lock
from asc_keras.progress import progress_bar
from asc_keras.tables import cell_text

_AXES = ("clips", "bands", "frames", "channels")
_FEATURE_KEYS = ("features", "x", "data")
_LABEL_KEYS = ("labels", "y", "targets")


def import_features(
    features: Any,
    out: PathLike,
    *,
    axes: str | Sequence[str],
    labels: Any = None,
    identifiers: Sequence[object] | None = None,
    split: Sequence[str] | None = None,
    settings: FeatureSettings | None = None,
) -> FeatureStore:
    """Make a store from log-mel stacks that you computed yourself.

    `features` is an array, a `(features, labels)` tuple, a dict of both, or a pickle or `.npy` file
    of any of those. `labels` (names, numbers or one-hot rows) may be a file too. `axes` states the
    array's order, such as "clips, frames, bands". `identifiers` names each clip's recording, and
    `split` its part. Given `settings`, models trained on the store can also take audio.
    """
    array, labels = _features_and_labels(_loaded(features), _loaded(labels))
    array = _in_our_order(array, axes)
    columns = {"scene_label": _label_names(labels), "identifier": identifiers, "split": split}
    clips = pd.DataFrame({"filename": [f"clip-{row:06d}" for row in range(len(array))]})
    for name, values in columns.items():
        if values is not None:
            if len(values) != len(array):
                raise InputError(f"There are {len(array)} stacks but {len(values)} values of {name}.")
            clips[name] = [cell_text(value) for value in values]
    if len(blank := clips.index[clips["scene_label"] == ""]):
        raise InputError(f"Stack {blank[0]} has no label.")
    clips = with_one_spelling(clips, "the imported stacks")
    if split is not None and (unknown := set(clips["split"]) - {"train", "validation", "test", "unused"}):
        raise InputError(f"Expected each split to be train, validation or test, received {min(unknown)!r}.")
    digests = [stack_digest(as_stack(stack, f"Stack {row}"), str(row)) for row, stack in enumerate(array)]
    shape, settings = usual_piece_shape([array.shape[1:]], settings)
    folder = as_path(out)
    with folder_lock(folder):
        index = existing_index(folder, clips, settings) or Index(settings, shape)
        held = {stack.filename: stack.fingerprint for stack in index.stacks.values()}
        if index.piece_shape != shape or any(
            held.get(name, digest) != digest for name, digest in zip(clips["filename"], digests, strict=True)
        ):
            raise InputError(f"{folder} already holds other features; choose another folder.")
        writer = StoreWriter(folder, index, clips, digests)
        for row, stack in progress_bar("Importing", writer.missing("")):
            stack.digest = stack.fingerprint
            writer.add(stack, array[row].astype(np.float16))
        return writer.finish()


def _loaded(value: Any) -> Any:
    return load_arrays(value) if isinstance(value, str | Path) else value


def _features_and_labels(features: Any, labels: Any) -> tuple[Any, Any]:
    if isinstance(features, Mapping):
        by_name = {str(key).lower(): value for key, value in features.items()}
        features, found = (
            next((by_name[key] for key in keys if key in by_name), None)
            for keys in (_FEATURE_KEYS, _LABEL_KEYS)
        )
        if features is None:
            raise InputError(
                f"Expected a dict with one of the keys {_FEATURE_KEYS}, received {list(by_name)}."
            )
        labels = found if labels is None else labels
    elif labels is None and isinstance(features, tuple | list) and len(features) == 2:
        features, labels = features
    if labels is None:
        raise InputError("The features come without labels; pass labels=, an array or a file.")
    return features, labels


def _in_our_order(features: Any, axes: str | Sequence[str]) -> np.ndarray:
    names = axes.replace(",", " ").split() if isinstance(axes, str) else list(axes)
    if sorted(names) not in (sorted(_AXES), sorted(_AXES[:3])):
        raise InputError(
            f"Expected axes to order clips, bands, frames and perhaps channels, received {names}."
        )
    try:
        array = np.asarray(features)
    except ValueError as error:
        raise InputError(
            "The stacks differ in shape; save one file a clip and list them in a manifest."
        ) from error
    if array.ndim != len(names) or array.size == 0:
        raise InputError(f"The features have shape {array.shape}, which does not fit the axes {names}.")
    if "channels" not in names:
        array, names = array[..., None], [*names, "channels"]
    return array.transpose([names.index(name) for name in _AXES])


def _label_names(labels: Any) -> list[object]:
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and values.dtype.kind in "biuf" and ((values != 0).sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.ndim != 1 or pd.isna(values).any():
        raise InputError(f"Expected one label or one-hot row for every clip, received shape {values.shape}.")
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        values = values.astype(int)
    return list(values.astype(str))
