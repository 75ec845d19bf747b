"""A real Dask scheduler with two worker processes, all on loopback."""

import io
import os
import random
import signal
import time
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support.file_server import serving
from support.published import publish, small_tau

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.workflows.cluster import connected

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def contents(folder):
    return {path.name: path.read_bytes() for path in [folder / "index.json", *folder.glob("*.pkl")]}


def jobs_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_features_equal_a_local_extraction(client, tiny_clips, tiny_store, tmp_path):
    before, recordings = jobs_done(client), tiny_clips["path"][0].removesuffix(tiny_clips["filename"][0])
    arguments = ["features", recordings, "--out", str(tmp_path), "--scheduler", client.scheduler.address]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert contents(tmp_path) == contents(tiny_store.folder)
    assert jobs_done(client) - before == len(tiny_clips)


def noise(seed):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(seed).bytes(4 * 12_000))
    return buffer.getvalue()


def test_a_named_data_set_comes_from_archives_that_workers_cannot_see(client, tmp_path, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_DATASETS", str(tmp_path / "datasets"))
    lists, names = small_tau()
    audio = {name: noise(seed) for seed, name in enumerate(names)} | {names[3]: b"not audio"}
    with serving(tmp_path / "cache") as server:
        publish(server, tmp_path / "datasets", "tau2019", lists, audio)
        before = jobs_done(client)
        store = asc.extract_features("tau2019", tmp_path / "cluster", client=client)
        asc.extract_features("tau2019", tmp_path / "local")
    assert jobs_done(client) - before == len(names)
    assert store.skipped["filename"].tolist() == [names[3]]
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_workers_that_lack_the_storage_are_refused(client):
    only_here = f"/proc/self/task/{os.getpid()}"
    if not os.path.exists(only_here):  # noqa: PTH110
        pytest.skip("needs a path that only this process sees")
    with connected(client) as cluster, pytest.raises(asc.InputError, match="cannot see /proc/self"):
        cluster.require_shared([only_here])


def test_a_worker_leaves_the_generator_that_seeds_keras_alone(client):
    def draw_after_some_heartbeats():
        random.seed(1)
        for _ in range(6):
            sum(range(2_000_000))  # work, for the worker's profiler to report
            time.sleep(0.5)
        return random.random()

    with connected(client) as cluster:
        assert cluster.submit(draw_after_some_heartbeats).result() == random.Random(1).random()


def test_an_experiment_survives_a_killed_worker_and_equals_a_local_one(client, tiny_store, tmp_path):
    recipe = asc.Recipe(epochs=3, batch_size=8, crop=5, standardise=True)
    plain = asc.System("plain", None, asc.Network("mlp"), recipe)
    systems = [plain, plain.with_recipe("mixed", mixup_alpha=0.4)]
    runs, workers = tmp_path / "cluster" / "runs", client.run(os.getpid)

    def unfinished():
        return [claim for claim in runs.glob("*/*/run.json") if not claim.with_name("metrics.json").exists()]

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(asc.run_experiment, systems, tiny_store, runs.parent, seeds=2, client=client)
        while not (any(runs.glob("*/*/metrics.json")) and len(unfinished()) == 2):
            assert not job.done(), job.result()
            time.sleep(0.02)
        kept = {
            path: path.stat().st_mtime_ns
            for done in runs.glob("*/*/metrics.json")
            for path in done.parent.iterdir()
        }
        victim = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(workers[victim], signal.SIGKILL)
        spread = job.result(timeout=600)
    assert victim not in client.nthreads()
    assert all(path.stat().st_mtime_ns == written for path, written in kept.items() if path.suffix != ".lock")

    local = asc.run_experiment(systems, tiny_store, tmp_path / "local", seeds=2)
    for name, seeds in local.runs.items():
        for here, there in zip(seeds, spread.runs[name], strict=True):
            pd.testing.assert_frame_equal(here.predictions, there.predictions, atol=1e-4)
    assert not local.runs["plain"][0].predictions.equals(local.runs["plain"][1].predictions)
