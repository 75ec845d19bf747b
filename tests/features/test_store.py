import hashlib
import json
import os
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from support.audio_files import noise

import asc_keras as asc
from asc_keras.features import extraction, shards
from asc_keras.features.extraction import Target, extract_stores


@pytest.fixture
def folder(tmp_path):
    for number in range(8):
        asc.save_wav(tmp_path / "audio" / "ab"[number % 2] / f"{number}.wav", noise(seed=number), 16_000)
    return tmp_path / "audio"


@pytest.fixture
def analysed(monkeypatch):
    """The files that extraction decodes."""
    names, analyse = [], extraction.analyse_file

    def recording(opener, requests):
        names.append(requests[0].stack.filename)
        return analyse(opener, requests)

    monkeypatch.setattr(extraction, "analyse_file", recording)
    return names


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 3 * 128 * 47 * 2)


def expected(path, settings=None):
    return asc.log_mel(*asc.load_audio(path), settings).astype(np.float16)


def row_of(store, filename):
    return store.clips["filename"].tolist().index(filename)


def plain_shards(store):
    return [pickle.loads(path.read_bytes()) for path in sorted(store.folder.glob("*.pkl"))]


def test_layout_of_format_1(folder, tmp_path, small_shards):
    store = asc.extract_features(folder, tmp_path / "store")
    index = json.loads((store.folder / "index.json").read_text())
    assert index["format_version"] == 1
    assert list(index) == [
        "format_version",
        "settings",
        "piece_shape",
        "complete",
        "classes",
        "clips",
        "stacks",
        "shards",
        "archives",
    ]
    assert list(index["stacks"][0]) == [
        "filename",
        "start",
        "end",
        "deformation",
        "label",
        "fingerprint",
        "digest",
        "error",
        "pieces",
    ]
    assert len(index["shards"]) == 3
    for shard in index["shards"]:
        contents = (store.folder / shard["name"]).read_bytes()
        assert (len(contents), hashlib.sha256(contents).hexdigest()) == (shard["bytes"], shard["sha256"])
    for shard in plain_shards(store):
        assert list(shard) == ["features", "filenames", "labels"]
        for features, filename, label in zip(*shard.values(), strict=True):
            np.testing.assert_array_equal(features, expected(folder / filename), strict=True)
            assert label == filename[0]


def test_any_length_rate_and_channel_count(folder, tmp_path, small_shards):
    asc.save_wav(folder / "a" / "long.wav", noise(7.5, channels=2, rate=44_100), 44_100)
    asc.save_wav(folder / "a" / "remainder.wav", noise(2.1), 16_000)
    asc.save_wav(folder / "b" / "short.wav", noise(0.25, seed=9), 16_000)
    store = asc.extract_features(folder, tmp_path / "store")
    long, remainder, short = (
        row_of(store, name) for name in ("a/long.wav", "a/remainder.wav", "b/short.wav")
    )
    assert store.piece_shape == (128, 47, 1)
    assert [len(store.pieces([row])) for row in (long, remainder, short)] == [8, 2, 1]
    np.testing.assert_allclose(store.stack(long), expected(folder / "a/long.wav", store.settings), atol=0.01)
    np.testing.assert_array_equal(store.pieces([short])[0], np.tile(store.stack(short), (1, 4, 1))[:, :47])


def test_stretches_of_one_file_are_decoded_in_one_pass(tmp_path, analysed):
    asc.save_wav(tmp_path / "walk.wav", noise(30), 16_000)
    times = [(20.0, 21.0), (8.0, 9.0), (8.5, 9.5), (40.0, 41.0)]
    clips = pd.DataFrame(times, columns=["start", "end"]).assign(
        filename=str(tmp_path / "walk.wav"), scene_label="a"
    )
    store = asc.extract_features(clips, tmp_path / "store")
    waveform = asc.load_audio(tmp_path / "walk.wav")[0]
    assert len(analysed) == 1 and "no audio from 40 s" in store.skipped["cause"].item()
    for row, (start, end) in enumerate(times[:3]):
        stretch = waveform[:, int(start * 16_000) : int(end * 16_000)]
        np.testing.assert_allclose(store.stack(row), asc.log_mel(stretch, 16_000), atol=0.01)


def test_unreadable_files_are_named_and_counted(folder, tmp_path, messages):
    (folder / "a" / "text.wav").write_text("not audio")
    soundfile.write(folder / "b" / "nan.wav", np.full(100, np.nan), 16_000, "FLOAT")
    store = asc.extract_features(folder, tmp_path / "store")
    assert len(store) == 8 and "2 skipped" in str(asc.open_features(store.folder))
    assert (
        "a/text.wav is not audio" in messages.text and "b/nan.wav holds samples that are NaN" in messages.text
    )


def test_only_new_and_changed_files_are_extracted(folder, tmp_path, analysed):
    asc.extract_features(folder, tmp_path / "store")
    before = (folder / "a/0.wav").stat()
    asc.save_wav(folder / "a/0.wav", noise(seed=50), 16_000)
    os.utime(folder / "a/0.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    asc.save_wav(folder / "b/new.wav", noise(seed=51), 16_000)
    store = asc.extract_features(folder, tmp_path / "store")
    assert sorted(analysed[8:]) == ["a/0.wav", "b/new.wav"]
    for row, name in enumerate(store.clips["filename"]):
        np.testing.assert_array_equal(store.stack(row), expected(folder / name))
    assert sum(len(shard["features"]) for shard in plain_shards(store)) == 9


def test_new_labels_and_subsets_need_no_audio(folder, tmp_path, analysed):
    clips = asc.load_clips(folder)
    asc.extract_features(clips, tmp_path / "store")
    assert len(asc.extract_features(clips.head(2), tmp_path / "store")) == 2
    store = asc.extract_features(clips.assign(scene_label=list("xxxxxxyy")), tmp_path / "store")
    assert len(analysed) == 8 and store.classes == ["x", "y"]
    assert [shard["labels"] for shard in plain_shards(store)] == [list("xxxxxxyy")]


def test_other_settings_and_other_recordings_are_refused(folder, tmp_path, tiny_clips):
    asc.extract_features(folder, tmp_path / "store")
    with pytest.raises(asc.InputError, match="sample_rate is 16000 there, 48000 here"):
        asc.extract_features(folder, tmp_path / "store", system="alexnet")
    with pytest.raises(asc.InputError, match="other recordings"):
        asc.extract_features(tiny_clips, tmp_path / "store")


def test_an_interrupted_extraction_goes_on_to_the_same_store(
    folder, tmp_path, small_shards, analysed, monkeypatch
):
    whole, write = asc.extract_features(folder, tmp_path / "whole"), shards.write_shard

    def interrupted(folder, number, *contents):
        if number == 2:
            raise KeyboardInterrupt
        return write(folder, number, *contents)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shards, "write_shard", interrupted)
        asc.extract_features(folder, tmp_path / "broken")
    with pytest.raises(asc.InputError, match="did not finish"):
        asc.open_features(tmp_path / "broken")
    analysed.clear()
    resumed = asc.extract_features(folder, tmp_path / "broken")
    assert len(analysed) == 2
    assert (resumed.folder / "index.json").read_bytes() == (whole.folder / "index.json").read_bytes()


def test_a_damaged_shard_is_named_and_mended(folder, tmp_path, small_shards, analysed, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_CACHE", str(tmp_path / "cache"))
    path = min(asc.extract_features(folder, tmp_path / "store").folder.glob("*.pkl"))
    path.write_bytes(path.read_bytes()[:500] + b"??" + path.read_bytes()[502:])
    with pytest.raises(asc.InputError, match=f"{path.name} is missing or damaged"):
        asc.open_features(tmp_path / "store").stack(0)
    store = asc.extract_features(folder, tmp_path / "store")
    assert len(analysed) == 8 + 3
    np.testing.assert_array_equal(store.stack(0), expected(folder / "a/0.wav"))


def test_one_pass_fills_several_stores_with_deformed_copies(folder, tmp_path, analysed):
    targets = [
        Target(tmp_path / "one", None, (asc.Deformation("gain", 10),)),
        Target(tmp_path / "two", asc.FeatureSettings(bands=40)),
    ]
    one, two = extract_stores(asc.load_clips(folder), targets)
    assert len(analysed) == 8 and two.piece_shape[0] == 40
    pieces = one.pieces([3], deformations=["gain=10"])
    assert pieces.deformed.tolist() == [False, True] and len(one.pieces([3])) == 1
    np.testing.assert_allclose(pieces[1] - pieces[0], np.log(10), atol=0.02)


def test_the_same_audio_under_another_name_and_format_has_the_same_digest(folder, tmp_path):
    soundfile.write(folder / "a" / "copy.flac", soundfile.read(folder / "a/0.wav", dtype="int16")[0], 16_000)
    digests = asc.extract_features(folder, tmp_path / "store").clips.set_index("filename")["digest"]
    assert digests["a/copy.flac"] == digests["a/0.wav"] and digests.nunique() == 8


def test_the_cache_is_bounded(folder, tmp_path, tiny_store, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shards, "CACHE_BYTES", 1000)
    asc.open_features(tiny_store.folder).stack(0)
    store = asc.extract_features(folder, tmp_path / "store")
    store.stack(0)
    assert [np.load(path).shape for path in (tmp_path / "cache" / "shards").iterdir()] == [(8, 128, 47, 1)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda index: index["shards"][0].update(name="../elsewhere.pkl"), "not a shard's name"),
        (lambda index: index["shards"][0].update(sha256="../elsewhere"), "not a shard's name"),
        (lambda index: index.update(format_version=2), "newer asc_keras"),
        (lambda index: index["clips"].pop("scene_label"), "lacks 'scene_label'"),
        (lambda index: index["stacks"][0].update(pieces=[]), "has no pieces"),
        (lambda index: index.update(piece_shape=[128, 10**9, 1]), "above the limit"),
        (lambda index: index["stacks"][0].update(pieces=[[index["shards"][0]["name"], 99, 1]]), "outside"),
        (lambda index: index["stacks"].pop(), "damaged"),
    ],
)
def test_a_strangers_index_is_checked(tiny_store, tmp_path, change, cause):
    path = shutil.copytree(tiny_store.folder, tmp_path / "store") / "index.json"
    index = json.loads(path.read_text())
    change(index)
    path.write_text(json.dumps(index))
    with pytest.raises(asc.InputError, match=cause):
        asc.open_features(path.parent)
