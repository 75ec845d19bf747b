"""Running jobs side by side, with their results in order and few of them held at once."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

Result = TypeVar("Result")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_results(
    jobs: Iterable[Callable[[], Result]], *, executor: Executor | None = None
) -> Generator[Result, None, None]:
    """Each job's result in turn. Without an executor, the jobs run on a thread a core."""
    ahead = 128 if executor else 4 * cores()
    pending: deque[Future[Result]] = deque()
    with ExitStack() as stack:
        executor = executor or stack.enter_context(ThreadPoolExecutor(cores()))
        try:
            for job in jobs:
                pending.append(executor.submit(job))
                if len(pending) >= ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
