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
