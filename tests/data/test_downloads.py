import errno
import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from asc_keras.data.downloads import download
from asc_keras.errors import DownloadError

CONTENT = random.Random(0).randbytes(2**22)
HALF = f"bytes={len(CONTENT) // 2}-"


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(*faults, size=2**22, stop=None):
        server.faults["a.zip"] = list(faults)
        url = "https://zenodo.org/records/1/files/a.zip?download=1"
        return download(url, tmp_path / "a.zip", md5=hashlib.md5(CONTENT).hexdigest(), size=size, stop=stop)

    server.files["a.zip"] = CONTENT
    return fetch


def ranges(server):
    return [headers.get("Range") for _, headers in server.requests]


@pytest.mark.parametrize(
    ("faults", "asked"),
    [
        ([], [None]),
        (["cut"], [None, HALF]),
        ([429, 503, 429], [None] * 4),
        (["cut", "ignore range"], [None, HALF]),
        (["cut", 403], [None, HALF, None]),
        (["cut", "page"], [None, HALF, HALF]),
        (["corrupt"], [None, None]),
        (["cut", "corrupt"], [None, HALF, None]),
    ],
)
def test_faults_are_survived(fetch, server, faults, asked):
    assert fetch(*faults).read_bytes() == CONTENT
    assert ranges(server) == asked
    assert server.requests[0][1]["User-Agent"].startswith("asc_keras/")


def test_cuts_never_use_up_the_tries_while_bytes_arrive(fetch):
    assert fetch(*["cut"] * 6).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([404], "not there any more"),
        ([403], "refused"),
        ([429] * 4, "HTTP 429"),
        (["page"] * 4, "web page"),
        (["corrupt"] * 2, "wrong checksum"),
    ],
)
def test_lasting_faults_are_named_and_leave_no_file(fetch, tmp_path, faults, cause):
    with pytest.raises(DownloadError, match=f"a.zip.*{cause}"):
        fetch(*faults)
    assert not (tmp_path / "a.zip").exists()


def test_a_later_call_goes_on_from_what_arrived(fetch, server):
    with pytest.raises(DownloadError):
        fetch("cut", 503, 503, 503)
    assert fetch().read_bytes() == fetch().read_bytes() == CONTENT
    assert ranges(server) == [None, HALF, HALF, HALF, HALF]


def test_a_download_killed_after_its_last_byte_is_not_repeated(fetch, server, tmp_path):
    (tmp_path / "a.zip.partial").write_bytes(CONTENT)
    assert fetch().read_bytes() == CONTENT
    assert ranges(server) == [f"bytes={len(CONTENT)}-"]


def test_pauses_grow_and_follow_the_servers_wish(fetch, server):
    pauses, stop = [], threading.Event()
    stop.wait = pauses.append
    fetch(503, 503, 503, stop=stop).unlink()
    server.retry_after = "7"
    fetch(429, stop=stop)
    assert pauses == [0.001, 0.002, 0.004, 7]


def test_the_size_may_be_wrong_but_not_absurd(fetch):
    with pytest.raises(DownloadError, match="far larger"):
        fetch(size=1000)
    assert fetch(size=3_000_000).read_bytes() == CONTENT


def test_two_callers_share_one_download(fetch, server):
    with ThreadPoolExecutor() as pool:
        assert [job.result().read_bytes() for job in [pool.submit(fetch), pool.submit(fetch)]] == [
            CONTENT
        ] * 2
    assert len(server.requests) == 1


def test_a_full_disk_is_not_retried(fetch, server, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DownloadError, match="No space.*ASC_KERAS_CACHE"):
        patch.setattr(Path, "open", full)
        fetch()
    assert len(server.requests) == 1
