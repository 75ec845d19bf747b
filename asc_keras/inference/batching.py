"""Filling an engine's batches with windows, from one recording or from several short ones."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from asc_keras.errors import InputError
from asc_keras.inference.windows import Pool
from asc_keras.parallel import cores

# Takes float32 (windows, bands, frames, channels), gives (windows, classes); called from several threads.
Engine = Callable[[np.ndarray], np.ndarray]
Windows = Iterable[tuple[int, np.ndarray]]

# Few enough that a large network's feature maps stay in the cache. An engine may ask for more.
VALUES_A_BATCH = 2**18
# Jobs stay short and many, so that progress shows and no core waits long for the last one.
_MOST_TOGETHER, _MOST_BYTES, _JOBS_A_CORE = 16, 2**25, 6


def batches(windows: Windows, engine: Engine) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Numbered windows as their numbers and a float32 batch of the engine's size."""
    remaining, values = iter(windows), getattr(engine, "values_a_batch", VALUES_A_BATCH)
    for first in remaining:
        others = itertools.islice(remaining, max(0, values // first[1].size - 1))
        numbers, stacks = zip(first, *others, strict=True)
        yield np.array(numbers), np.stack(stacks, dtype=np.float32)


def groups(sizes: Sequence[int]) -> Iterator[slice]:
    """Which recordings, of these many bytes, share a job."""
    most = min(_MOST_TOGETHER, len(sizes) // (_JOBS_A_CORE * cores()))
    first = 0
    for end in range(1, len(sizes) + 1):
        if end == len(sizes) or end - first >= most or sum(sizes[first : end + 1]) > _MOST_BYTES:
            yield slice(first, end)
            first = end


def pooled_together(
    engine: Engine, recordings: Sequence[Windows], new_pool: Callable[[], Pool]
) -> list[np.ndarray | InputError]:
    """Each recording's pooled answer, or why it could not be read."""
    pools = [new_pool() for _ in recordings]
    errors: dict[int, InputError] = {}

    def numbered() -> Windows:
        for number, windows in enumerate(recordings):
            try:
                yield from ((number, window) for _, window in windows)
            except InputError as error:
                errors[number] = error

    for numbers, batch in batches(numbered(), engine):
        rows = engine(batch)
        for number in np.unique(numbers):
            pools[number].add(rows[numbers == number])
    return [errors.get(number) or pool.result() for number, pool in enumerate(pools)]
