import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASC_KERAS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ASC_KERAS_TEST_DATA")
    if not folder:
        pytest.skip("ASC_KERAS_TEST_DATA does not name a folder of real audio")
    return Path(folder).resolve()


@pytest.fixture
def messages(caplog):
    """What the package logs; its logger does not propagate to pytest's."""
    logger = logging.getLogger("asc_keras")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


@pytest.fixture(scope="session")
def tiny_clips(tmp_path_factory):
    """Three simulated scenes, five locations each, two takes a location."""
    from asc_keras.data.simulated import simulate_scenes

    folder = tmp_path_factory.mktemp("tiny") / "recordings"
    return simulate_scenes(folder, scenes=("bus", "park", "street_traffic"), locations=5, takes=2, seconds=2)


@pytest.fixture(scope="session")
def tiny_store(tiny_clips, tmp_path_factory):
    from asc_keras.workflows.features import extract_features

    return extract_features(tiny_clips, tmp_path_factory.mktemp("tiny") / "store")


@pytest.fixture(scope="session")
def tiny_run(tiny_store, tmp_path_factory):
    """The default system, briefly trained. Shared by many tests: leave its folder as it is."""
    from asc_keras.workflows.train import train

    return train(tiny_store, tmp_path_factory.mktemp("tiny") / "run", epochs=12)
