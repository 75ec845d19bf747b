import pytest
from support.file_server import serving


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_DATASETS", str(tmp_path / "datasets"))
    with serving(tmp_path / "cache") as running:
        yield running
