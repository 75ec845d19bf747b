"""Real gdown against a loopback stand-in for Drive."""

import hashlib
import json
import random

import pytest
from support.file_server import serving

from asc_keras.errors import DownloadError, InputError
from asc_keras.features.drive import fetch_store, is_drive_link

LINK = "https://drive.google.com/drive/folders/1AbC-dEf_0123456789abcdefghijklmn?usp=sharing"
LISTING = "embeddedfolderview"

pytestmark = pytest.mark.filterwarnings("ignore:.*findChildren")  # gdown 5 calls it


def share(drive, shards):
    listed = [
        {"name": n, "bytes": len(c), "sha256": hashlib.sha256(c).hexdigest()} for n, c in shards.items()
    ]
    drive.files = {"index.json": json.dumps({"shards": listed}).encode(), **shards}


@pytest.fixture
def drive(tmp_path):
    with serving(tmp_path / "cache") as server:
        share(server, {"a.pkl": b"first", "b.pkl": random.Random(0).randbytes(2**21)})
        yield server


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_what_is_a_link():
    assert is_drive_link(LINK) and is_drive_link("drive.google.com/open?id=abc")
    assert not any(map(is_drive_link, ["drive/MyDrive/store", "https://drive.google.com.example/x", None]))
    with pytest.raises(InputError, match="not a file in it"):
        fetch_store("https://drive.google.com/file/d/abc/view")


def test_a_second_call_fetches_only_what_changed(drive):
    share(drive, {"a.pkl": b"1", "b.pkl": b"2", "c.pkl": b"3", "d.pkl": b"4"})
    folder = fetch_store(LINK)
    assert contents(folder) == drive.files
    (folder / "d.pkl").write_bytes(b"x")
    share(drive, {"a.pkl": b"1", "b.pkl": b"5", "d.pkl": b"4", "e.pkl": b"6"})
    drive.requests.clear()
    assert contents(fetch_store(LINK.replace("drive/folders", "drive/u/0/folders"))) == drive.files
    assert drive.asked() == [LISTING, "index.json", "b.pkl", "d.pkl", "e.pkl"]


def test_more_than_fifty_files(drive):
    share(drive, {f"shard-{number}.pkl": bytes([number]) for number in range(55)})
    assert contents(fetch_store(LINK)) == drive.files


@pytest.mark.parametrize(
    "faults",
    [
        ["cut"],
        ["cut", None, "ignore range"],
        ["cut", None, "page"],
        ["cut", None, 429],
        ["corrupt"],
        [429],
        ["page"],
    ],
    ids=str,
)
def test_faults_are_survived(drive, faults):
    drive.faults = drive.faults | {"b.pkl": list(faults), LISTING: [429, 503], "index.json": ["cut"]}
    assert contents(fetch_store(LINK)) == drive.files


def test_a_cut_download_is_resumed(drive):
    drive.faults["b.pkl"] = ["cut"]
    fetch_store(LINK)
    assert drive.requests[-1][1]["Range"] == f"bytes={2**20}-"


@pytest.mark.parametrize(
    ("name", "fault", "advice"),
    [
        ("b.pkl", "quota", "quota for b.pkl.*24 hours.*shortcut"),
        ("b.pkl", "private", "b.pkl.*no permission.*Anyone with the link"),
        ("b.pkl", "deleted", "b.pkl.*not found"),
        ("b.pkl", "corrupt", "b.pkl.*wrong checksum"),
        (LISTING, 404, "not found. Check that the link"),
        (LISTING, 403, "no permission.*Anyone with the link"),
        (LISTING, 429, "HTTP 429.*later"),
    ],
)
def test_lasting_faults_say_what_to_do_and_lose_nothing(drive, tmp_path, name, fault, advice):
    drive.faults[name] = [fault] * 20
    with pytest.raises(DownloadError, match=advice):
        fetch_store(LINK)
    assert not list(tmp_path.glob("cache/drive/*/index.json"))
    drive.faults.clear()
    assert contents(fetch_store(LINK)) == drive.files
    assert drive.asked().count("a.pkl") == 1


@pytest.mark.parametrize(("name", "cause"), [("index.json", "holds no index"), ("a.pkl", "still uploading")])
def test_an_incomplete_folder(drive, name, cause):
    del drive.files[name]
    with pytest.raises(DownloadError, match=cause):
        fetch_store(LINK)


@pytest.mark.parametrize(
    "change",
    [
        {"name": "../x.pkl"},
        {"name": "/x.pkl"},
        {"name": "a\\x.pkl"},
        {"name": 3},
        {"sha256": "../.."},
        {"bytes": 2**60},
    ],
    ids=str,
)
def test_an_index_cannot_lead_out_of_the_folder(drive, change):
    shard = json.loads(drive.files["index.json"])["shards"][0] | change
    drive.files["index.json"] = json.dumps({"shards": [shard]}).encode()
    with pytest.raises(InputError, match="not the index of a feature store"):
        fetch_store(LINK)
    assert drive.asked() == [LISTING, "index.json"]
