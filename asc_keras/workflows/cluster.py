"""Running the package's jobs on a Dask cluster. Dask loads only when a cluster is named."""

import importlib.util
import io
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

from asc_keras.data.archives import open_member
from asc_keras.errors import AscError, AudioError, InputError
from asc_keras.files import PathLike
from asc_keras.progress import log


class Cluster(Executor):
    """An executor over a Dask client. Dask gives the job of a worker that dies to another."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)

    @property
    def workers(self) -> int:
        return len(self._client.nthreads())

    def require_shared(self, paths: Sequence[PathLike]) -> None:
        """Refuse a cluster on which some worker cannot see what this machine sees."""
        for path in filter(os.path.exists, map(os.path.abspath, paths)):
            for worker, found in self._client.run(os.path.exists, path).items():
                if not found:
                    raise InputError(
                        f"The worker {worker} cannot see {path}. Mount it at the same path on every machine."
                    )

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        job = partial(job, *args, **kwargs)
        try:
            return self._executor.submit(_run_packed, _packed(job))
        except AudioError:  # a damaged member of an archive: the job itself knows how to report it
            done: Future = Future()
            done.set_result(job())
            return done


def _packed(job: Callable[[], Any]) -> bytes:
    import cloudpickle

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            # Archives lie in this machine's cache and are soon deleted, so a member travels as its bytes.
            if isinstance(value, partial) and value.func is open_member:
                with value() as member:
                    return partial, (io.BytesIO, member.read())
            return super().reducer_override(value)

    buffer = io.BytesIO()
    Packer(buffer).dump(job)
    return buffer.getvalue()


def _run_packed(job: bytes) -> Any:
    _reserve_random()
    return pickle.loads(job)()


@cache
def _reserve_random() -> None:
    """Give Dask a copy of `random` to itself in this worker.

    Keras seeds its layers from that module's one generator. A worker's own thread draws from it too,
    about once a second, which would change the weights of a network that is just being built.
    """
    assert random.__spec__ and random.__spec__.loader
    own = importlib.util.module_from_spec(random.__spec__)
    random.__spec__.loader.exec_module(own)
    for name, module in list(sys.modules.items()):
        is_dask = name.partition(".")[0] in ("dask", "distributed", "tornado")
        if is_dask and vars(module).get("random") is random:
            vars(module)["random"] = own


@contextmanager
def connected(client: Any) -> Iterator[Cluster | None]:
    """The cluster behind a Dask client or a scheduler's address, once it has a worker; None for None."""
    if client is None:
        yield None
        return
    try:
        import distributed
    except ImportError as error:
        raise InputError("A cluster needs Dask: install asc_keras with its extra, [cluster].") from error
    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(distributed.Client(client, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {client}: {error}") from error
        cluster = Cluster(client)
        if not cluster.workers:
            log.info("The cluster has no worker yet; waiting for one.")
            client.wait_for_workers(1)
        try:
            yield cluster
        except distributed.KilledWorker as error:
            raise AscError(
                f"One job ended {error.allowed_failures + 1} workers in turn, perhaps for lack of memory. "
                "What was finished is kept; the same command goes on from there."
            ) from error
