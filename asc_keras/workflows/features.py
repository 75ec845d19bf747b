"""From any source to the feature store that a system needs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from asc_keras.data.clips import load_clips
from asc_keras.errors import InputError
from asc_keras.features.extraction import Target, extract_stores, require_settings
from asc_keras.features.precomputed import holds_stacks
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.store import FeatureStore, is_store, open_features
from asc_keras.features.survey import sample_rows, usual_format
from asc_keras.files import PathLike, as_path, short_digest
from asc_keras.systems.system import System
from asc_keras.systems.table import get_system
from asc_keras.workflows.cluster import Cluster, connected

Source: TypeAlias = PathLike | pd.DataFrame | FeatureStore


def extract_features(
    source: PathLike | pd.DataFrame,
    out: PathLike,
    *,
    system: str | System = "default",
    settings: FeatureSettings | None = None,
    group_by: str | None = None,
    copy: PathLike | None = None,
    client: Any = None,
) -> FeatureStore:
    """Extract what `system` trains on into the store `out`. Run again, it does only what is missing.

    `settings` takes the place of the system's own. For precomputed stacks it tells how they were
    made, so that models trained on them can take audio. `client` is a Dask client or a scheduler's address.
    """
    if is_store(source):
        raise InputError(f"{source} is a feature store already; train on it as it is.")
    clips = load_clips(source, group_by=group_by, copy=copy)
    target = target_for(get_system(system), clips, out, settings)
    with connected(client) as cluster:
        return _extracted(clips, [target], cluster)[0]


def _extracted(clips: pd.DataFrame, targets: Sequence[Target], cluster: Cluster | None) -> list[FeatureStore]:
    if cluster:  # a worker that lacks the files would report each as unreadable
        cluster.require_shared([path for path in clips["path"].iloc[sample_rows(len(clips))[:5]] if path])
    return extract_stores(clips, targets, executor=cluster)


def target_for(
    system: System, clips: pd.DataFrame, out: PathLike, settings: FeatureSettings | None = None
) -> Target:
    # A system's settings say nothing about how a user's own stacks were made.
    return Target(
        as_path(out), settings or (None if holds_stacks(clips) else system.features), system.deformations
    )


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


def shared_stores(
    systems: Sequence[System],
    source: pd.DataFrame | FeatureStore,
    folder: Path,
    *,
    cluster: Cluster | None = None,
) -> list[FeatureStore]:
    """A store for each system, from one pass over the audio. `folder` holds one for each feature setting."""
    stores = [source] * len(systems)
    if isinstance(source, pd.DataFrame):
        audio = None if holds_stacks(source) else usual_format(source)
        wanted = [audio.settings(system.features) if audio else None for system in systems]
        targets = {}
        for settings in wanted:
            users = [system for system, own in zip(systems, wanted, strict=True) if own == settings]
            copies = dict.fromkeys(copy for system in users for copy in system.deformations)
            name = f"{settings.kind}-{short_digest(asdict(settings))[:8]}" if settings else "stacks"
            targets[settings] = Target(folder / name, settings, tuple(copies))
        filled = dict(zip(targets, _extracted(source, list(targets.values()), cluster), strict=True))
        stores = [filled[settings] for settings in wanted]
    return [store_for(system, store, folder) for system, store in zip(systems, stores, strict=True)]
