"""Input past each stated limit is refused in a process with little memory and processor time."""

import json
import struct
import sys
import zipfile

import h5py
import pytest
from support.audio_files import python

from asc_keras import limits

CAPPED = """
import json, os, pathlib, resource
import asc_keras as asc
from asc_keras.data.archives import open_archive
from asc_keras.features.pickles import load_arrays

readers = {"wav": asc.load_audio, "csv": asc.load_clips, "xlsx": asc.load_clips, "pkl": load_arrays,
           "h5": asc.load_classifier, "store": asc.open_features, "zip": open_archive}
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + 5,) * 2)
causes = {}
for path in pathlib.Path().iterdir():
    try:
        readers[path.suffix[1:]](path)
    except asc.InputError as error:
        causes[path.name] = str(error)
print(json.dumps(causes))
"""


def sparse(path, size):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def wav(path, channels, rate):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels * 2, channels * 2, 16)
    samples = struct.pack("<I", 200 * channels) + bytes(200 * channels)
    path.write_bytes(
        b"RIFF" + struct.pack("<I", 32 + len(samples)) + b"WAVEfmt " + layout + b"data" + samples
    )


def archive(path, stated_size):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("member", "")
        file.infolist()[0].file_size = stated_size


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_each_limit_holds_under_a_cap(tmp_path):
    wav(tmp_path / "channels.wav", limits.CHANNELS + 1, 16_000)
    wav(tmp_path / "rate.wav", 1, limits.SAMPLE_RATE + 1)
    rows = [f"{number}.wav,class {number}\n" for number in range(limits.CLASSES + 1)]
    (tmp_path / "classes.csv").write_text("".join(["filename,scene_label\n", *rows]))
    (tmp_path / "rows.csv").write_text("filename,scene_label" + "\n" * (limits.TABLE_BYTES // 60))
    sparse(tmp_path / "large.csv", limits.TABLE_BYTES + 1)
    sparse(tmp_path / "large.pkl", limits.PICKLE_BYTES + 1)
    sparse(tmp_path / "large.h5", limits.MODEL_BYTES + 1)
    sparse(tmp_path / "large.store" / "index.json", limits.INDEX_BYTES + 1)
    archive(tmp_path / "unpacked.xlsx", limits.TABLE_BYTES + 1)
    archive(tmp_path / "unpacked.zip", limits.UNPACKED_ARCHIVE_BYTES + 1)
    with h5py.File(tmp_path / "unpacked.h5", "w") as file:
        file.create_dataset("arrays/weights", (limits.MODEL_BYTES + 1,), "u1", chunks=True)
    index = {"settings": None, "stacks": [], "shards": [], "piece_shape": [limits.STACK_VALUES + 1, 1, 1]}
    (tmp_path / "piece.store").mkdir()
    (tmp_path / "piece.store" / "index.json").write_text(json.dumps({"format_version": 1, **index}))

    result = python("-c", CAPPED, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    causes = json.loads(result.stdout)
    assert len(causes) == 12
    assert {name: cause for name, cause in causes.items() if name not in cause or "limit" not in cause} == {}
