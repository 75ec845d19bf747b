"""From any source to the feature store that a system needs."""

from pathlib import Path

import pandas as pd

from asc_keras.data.clips import load_clips
from asc_keras.errors import InputError
from asc_keras.features.extraction import Target, extract_stores, require_settings
from asc_keras.features.precomputed import holds_stacks
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.store import FeatureStore, is_store, open_features
from asc_keras.files import PathLike
from asc_keras.systems.system import System
from asc_keras.systems.table import get_system

Source = PathLike | pd.DataFrame | FeatureStore


def extract_features(
    source: PathLike | pd.DataFrame,
    out: PathLike,
    *,
    system: str | System = "default",
    settings: FeatureSettings | None = None,
    group_by: str | None = None,
    copy: PathLike | None = None,
) -> FeatureStore:
    """Extract what `system` trains on into the store `out`. Run again, it does only what is missing.

    `settings` takes the place of the system's own. For precomputed stacks it tells how they were
    made, so that models trained on them can take audio.
    """
    if is_store(source):
        raise InputError(f"{source} is a feature store already; train on it as it is.")
    clips = load_clips(source, group_by=group_by, copy=copy)
    return extract_stores(clips, [target_for(get_system(system), clips, out, settings)])[0]


def target_for(
    system: System, clips: pd.DataFrame, out: PathLike, settings: FeatureSettings | None = None
) -> Target:
    # A system's settings say nothing about how a user's own stacks were made.
    return Target(out, settings or (None if holds_stacks(clips) else system.features), system.deformations)


def opened(
    source: Source, *, group_by: str | None = None, copy: PathLike | None = None
) -> pd.DataFrame | FeatureStore:
    """A source as a store if it is one, and otherwise as clips."""
    if isinstance(source, pd.DataFrame) or not (isinstance(source, FeatureStore) or is_store(source)):
        return load_clips(source, group_by=group_by, copy=copy)
    if group_by is not None or copy is not None:
        raise InputError("group_by and copy apply when features are extracted, but this source is a store.")
    return open_features(source)


def store_for(system: System, source: pd.DataFrame | FeatureStore, folder: Path) -> FeatureStore:
    """The store itself if it suits the system, or the clips' features extracted into `folder`."""
    store = (
        source
        if isinstance(source, FeatureStore)
        else extract_stores(source, [target_for(system, source, folder)])[0]
    )
    require_settings(store.folder, store.settings, system.features)
    if store.settings is None and system.features and system.features.kind != "log-mel":
        raise InputError(f"{system.name} needs frame descriptors from audio, not precomputed log-mel stacks.")
    return store
