"""One pass over the clips that fills one or several stores, on all cores."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from asc_keras.audio.deformations import Deformation
from asc_keras.data.datasets import collection_of
from asc_keras.data.delivery import deliver
from asc_keras.errors import InputError
from asc_keras.features import precomputed
from asc_keras.features.analysis import Outcome, Request, analyse_file, failure
from asc_keras.features.index import INDEX_NAME, Index, read_index
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.store import FeatureStore
from asc_keras.features.survey import sample_rows, usual_format
from asc_keras.features.writer import StoreWriter
from asc_keras.files import PathLike, differences, short_digest
from asc_keras.locks import folder_lock
from asc_keras.parallel import ordered_results
from asc_keras.progress import log, progress_bar

Jobs = dict[str, Callable[[list[Request]], list[Outcome]]]

_PUBLISHED = "published-"


@dataclass(frozen=True)
class Target:
    """A store to fill. With `settings=None`, audio gets settings by rule and stacks have unknown ones."""

    folder: PathLike
    settings: FeatureSettings | None = None
    deformations: tuple[Deformation, ...] = ()


def extract_store(
    clips: pd.DataFrame,
    folder: PathLike,
    settings: FeatureSettings | None = None,
    *,
    deformations: tuple[Deformation, ...] = (),
) -> FeatureStore:
    """`extract_stores` for a single store."""
    return extract_stores(clips, [Target(folder, settings, deformations)])[0]


def extract_stores(
    clips: pd.DataFrame, targets: Sequence[Target], *, executor: Executor | None = None
) -> list[FeatureStore]:
    """Extract what the stores lack. A clip that cannot be read is named and skipped."""
    clips = clips.reset_index(drop=True)
    for target in targets:
        _require_apart(Path(target.folder), clips)
    indexes = [
        existing_index(Path(target.folder), clips, target.settings) or _new_index(clips, target.settings)
        for target in targets
    ]
    fingerprints = _fingerprints(clips)
    with ExitStack() as locks:
        writers = []
        for target, index in zip(targets, indexes, strict=True):
            folder = Path(target.folder)
            locks.enter_context(folder_lock(folder))
            index = existing_index(folder, clips, target.settings) or index  # as it is under the lock
            writers.append(StoreWriter(folder, index, clips, fingerprints))
        _fill(clips, writers, _requests(clips, targets, writers), executor)
        stores = [writer.finish() for writer in writers]
    for cause in stores[0].skipped["cause"].unique()[:100]:
        log.warning("Skipped: %s", cause)
    return stores


def existing_index(folder: Path, clips: pd.DataFrame, wanted: FeatureSettings | None) -> Index | None:
    """The index of the store in `folder`, if there is one; a store made for something else is refused."""
    if not (folder / INDEX_NAME).exists():
        return None
    index = read_index(folder)
    if not index.shards:
        return None
    if wanted and not index.settings:
        raise InputError(f"{folder} holds stacks of unknown settings; choose another folder.")
    require_settings(folder, index.settings, wanted)
    held = {stack.fingerprint for stack in index.stacks.values() if stack.fingerprint.startswith(_PUBLISHED)}
    if held and "dataset" in clips:  # TAU's editions use the same names for different audio
        is_other = held.isdisjoint(map(_published, clips["dataset"].unique()))
    else:
        is_other = {key[0] for key in index.stacks}.isdisjoint(clips["filename"])
    if is_other:
        raise InputError(f"{folder} holds the features of other recordings; choose another folder.")
    return index


def require_settings(folder: Path, found: FeatureSettings | None, wanted: FeatureSettings | None) -> None:
    """Refuse a store whose settings are known and not those wanted; None wants any log-mel."""
    if found is None:
        return
    wanted = wanted or replace(found, kind="log-mel")
    wanted = replace(wanted, channels=wanted.channels or found.channels)
    if changed := differences(asdict(found), asdict(wanted)):
        raise InputError(
            f"{folder} holds features with other settings: {changed}. Extract into another folder."
        )


def _require_apart(folder: Path, clips: pd.DataFrame) -> None:
    """A source that became a store would hide its recordings, and all later changes to them."""
    name, path = Path(clips["filename"][0]), clips["path"][0]
    if (
        path
        and not name.anchor
        and ".." not in name.parts
        and (folder / name).resolve() == Path(path).resolve()
    ):
        raise InputError(
            f"{folder} holds the recordings themselves. Give the features their own folder, "
            f"such as {folder / 'features'}."
        )


def _new_index(clips: pd.DataFrame, wanted: FeatureSettings | None) -> Index:
    if not precomputed.holds_stacks(clips):
        audio = usual_format(clips)
        settings = audio.settings(wanted)
        bands = settings.bands
        if settings.kind == "descriptors":
            from asc_keras.features.descriptors import DESCRIPTOR_NAMES

            bands = len(DESCRIPTOR_NAMES)
        return Index(settings, (bands, audio.piece_frames(settings), settings.channels or 1))
    shapes, cause = [], ""
    for row in sample_rows(len(clips))[:51]:
        try:
            shapes.append(precomputed.load_stack(clips["path"][row], clips["filename"][row]).shape)
        except InputError as error:
            cause = str(error)
    if not shapes:
        raise InputError(f"None of the stacks could be read. {cause}")
    shape, told = precomputed.usual_piece_shape(shapes, wanted)
    return Index(told, shape)


def _fingerprints(clips: pd.DataFrame) -> list[str]:
    """For each clip, a text that changes when its file does. Files in a published archive never change."""
    origins = list(zip(clips["path"], clips.get("dataset", [""] * len(clips)), strict=True))
    found = {(path, name): _fingerprint(path) if path else _published(name) for path, name in set(origins)}
    return [found[origin] for origin in origins]


def _published(dataset: str) -> str:
    return dataset and _PUBLISHED + short_digest(collection_of(dataset))


def _fingerprint(path: str) -> str:
    with suppress(OSError), Path(path).open("rb") as file:
        status = Path(path).stat()
        file.seek(status.st_size // 2)  # unzipped clips of one length share their size and time
        return f"{status.st_size}-{int(status.st_mtime * 1000)}-{zlib.crc32(file.read(1024))}"
    return "missing"


def _requests(
    clips: pd.DataFrame, targets: Sequence[Target], writers: list[StoreWriter]
) -> dict[str, list[Request]]:
    requests = defaultdict(list)
    from_stacks = precomputed.holds_stacks(clips)
    for number, (target, writer) in enumerate(zip(targets, writers, strict=True)):
        if from_stacks and target.deformations:
            raise InputError("This system deforms waveforms, so it needs audio, not precomputed stacks.")
        for deformation in (None, *target.deformations):
            for _, stack in writer.missing(deformation.name if deformation else ""):
                if from_stacks and (stack.start or stack.end):
                    raise InputError(
                        f"{stack.filename} is a precomputed stack, so it cannot have start and end."
                    )
                requests[stack.filename].append(Request(number, stack, writer.index.settings, deformation))
    return requests


def _jobs(clips: pd.DataFrame, index: Index) -> Generator[Jobs, None, None]:
    """The work for each file, in batches after each of which its audio may be gone."""
    if precomputed.holds_stacks(clips):
        paths = dict(zip(clips["filename"], clips["path"], strict=True))
        yield {
            name: partial(precomputed.read_stack_file, path, index.piece_shape)
            for name, path in paths.items()
        }
        return
    with closing(deliver(clips, index.archives)) as batches:
        for openers in batches:
            yield {name: partial(analyse_file, opener) for name, opener in openers.items()}


def _fill(
    clips: pd.DataFrame,
    writers: list[StoreWriter],
    requests: dict[str, list[Request]],
    executor: Executor | None,
) -> None:
    if not requests:
        return
    total = clips["filename"].nunique()
    bar = progress_bar("Extracting", total=total, initial=total - len(requests), unit="file")
    with bar, closing(_jobs(clips[clips["filename"].isin(requests)], writers[0].index)) as batches:
        for jobs in batches:
            names = [name for name in jobs if name in requests]
            results = ordered_results(
                (partial(jobs[name], requests[name]) for name in names), executor=executor
            )
            with closing(results):
                for name, outcomes in zip(names, results, strict=True):
                    for request, outcome in zip(requests.pop(name), outcomes, strict=True):
                        writers[request.store].add(*outcome)
                    bar.update()
            for writer in writers:
                writer.index.archives = writers[0].index.archives
                writer.flush()
    for name, unmet in requests.items():
        for request in unmet:
            writers[request.store].add(*failure(request.stack, f"{name} was not found.", lasting=False))
