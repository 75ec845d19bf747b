"""From a data set's name to a store, and from the store's Drive link to a copy, with generated audio."""

import io
import shutil
import wave

import numpy as np
import pytest
from support.published import publish, small_tau

from asc_keras.data import archives
from asc_keras.data.clips import load_clips
from asc_keras.errors import DownloadError
from asc_keras.features.extraction import extract_store
from asc_keras.features.store import open_features

ROOT = "TAU-urban-acoustic-scenes-2019-development"


def noise(seed):
    """Half a second in TAU's format: 48 kHz, 24-bit, stereo."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((2, 3, 48_000, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(seed).bytes(6 * 24_000))
    return buffer.getvalue()


@pytest.fixture
def audio(server, tmp_path):
    lists, names = small_tau()
    audio = {name: noise(seed) for seed, name in enumerate(names)}
    publish(server, tmp_path / "datasets", "tau2019", lists, audio)
    return audio


def files(folder):
    return {path.name: path.read_bytes() for path in [folder / "index.json", *folder.glob("*.pkl")]}


def test_an_interrupted_extraction_goes_on_from_its_last_archive(server, audio, tmp_path):
    server.faults[f"{ROOT}.audio.1.zip"] = ["cut", 429]
    server.faults[f"{ROOT}.audio.3.zip"] = [404]
    with pytest.raises(DownloadError):
        extract_store(load_clips("tau2019"), tmp_path / "resumed")

    shutil.rmtree(tmp_path / "cache")  # a fresh machine has only the store
    server.requests.clear()
    store = extract_store(load_clips("tau2019"), tmp_path / "resumed")
    assert server.asked() == [f"{ROOT}.meta.zip", f"{ROOT}.audio.3.zip"]
    assert sum(path.stat().st_size for path in tmp_path.glob("cache/archives/*")) == 0
    assert store.clips["filename"].tolist() == list(audio)

    extract_store(load_clips("tau2019"), tmp_path / "unbroken")
    assert files(tmp_path / "resumed") == files(tmp_path / "unbroken")

    server.requests.clear()
    thesis = extract_store(load_clips("tau2019-thesis"), tmp_path / "resumed")
    assert thesis.clips["split"].tolist() == ["train"] * 6 + ["test"] * 6
    assert server.requests == []


def test_archives_and_drive_give_the_features_of_the_plain_files(server, audio, tmp_path):
    for name, content in (audio | {name: text.encode() for name, text in small_tau()[0].items()}).items():
        (tmp_path / "plain" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "plain" / name).write_bytes(content)
    plain = extract_store(load_clips("tau2019", copy=tmp_path / "plain"), tmp_path / "from-files")
    server.files = files(extract_store(load_clips("tau2019"), tmp_path / "from-archives").folder)
    shared = open_features("https://drive.google.com/drive/folders/1AbCdEf?usp=sharing")
    assert len(shared) == 12
    for clip in range(12):
        np.testing.assert_array_equal(shared.stack(clip), plain.stack(clip))


@pytest.mark.parametrize("in_memory", [2**26, 0])
def test_a_damaged_member_is_skipped_until_its_archive_is_replaced(
    server, audio, tmp_path, monkeypatch, in_memory
):
    monkeypatch.setattr(archives, "_IN_MEMORY_BYTES", in_memory)
    own, whole = tmp_path / f"{ROOT}.audio.1.zip", server.files[f"{ROOT}.audio.1.zip"]
    own.write_bytes(whole[:5000] + b"spoiled" + whole[5007:])
    clips = load_clips("tau2019", copy=tmp_path)
    (cause,) = extract_store(clips, tmp_path / "store").skipped["cause"]
    assert f"{next(iter(audio))} is damaged in {own}" in cause
    own.write_bytes(whole)
    assert len(extract_store(clips, tmp_path / "store")) == 12
