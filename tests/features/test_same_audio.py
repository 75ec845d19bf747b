"""Which clips count as one recording."""

import hashlib
import shutil

import numpy as np
import pytest
from support.audio_files import noise

import asc_keras as asc
from asc_keras.data.splits import recording_groups


def groups(tmp_path, *waveforms):
    for number, waveform in enumerate(waveforms):
        asc.save_wav(tmp_path / "audio" / "park" / f"{number}.wav", waveform, 16_000)
    return recording_groups(asc.extract_features(tmp_path / "audio", tmp_path / "store").clips).tolist()


def test_the_digest_of_format_1(tmp_path):
    groups(tmp_path, noise(10, channels=2))
    waveform, _ = asc.load_audio(tmp_path / "audio" / "park" / "0.wav")
    expected = hashlib.sha256(waveform[0, ::13].tobytes()).hexdigest()[:16]
    assert asc.open_features(tmp_path / "store").clips["digest"].tolist() == [expected]


@pytest.mark.parametrize("level", [0, -1e-4])
def test_silence_ties_no_recordings_together(tmp_path, level):
    silence = np.full((1, 16_000), level, np.float32)
    assert groups(tmp_path, silence, silence, noise(), noise()) == [0, 1, 2, 2]


def test_a_dead_first_channel_ties_no_recordings_together(tmp_path):
    assert groups(tmp_path, *(noise(channels=2, seed=seed) * [[0.0], [1.0]] for seed in (0, 1, 0))) == [
        0,
        1,
        0,
    ]


def test_imported_stacks_are_grouped_and_labelled_like_clips(tmp_path):
    stacks = np.random.default_rng(0).normal(size=(6, 8, 40))
    stacks[:2], stacks[3] = -18, stacks[2]
    store = asc.import_features(
        (stacks, ["park", "park", "Park", "bus", "bus", "bus"]),
        tmp_path,
        axes="clips bands frames",
        identifiers=[None, None, np.nan, np.nan, 7, 7.0],
    )
    assert recording_groups(store.clips).tolist() == [0, 1, 2, 2, 3, 3] and store.classes == ["bus", "park"]


@pytest.mark.parametrize("duplicate", [shutil.copy, lambda old, new: new.symlink_to(old), None])
def test_stretches_of_one_file_under_two_names_stay_on_one_side(tmp_path, duplicate):
    for seed, name in enumerate("abc"):
        asc.save_wav(tmp_path / f"{name}.wav", noise(2, seed=seed), 16_000)
    if duplicate:
        duplicate(tmp_path / "a.wav", tmp_path / "other.wav")
    rows = ["a.wav,bus,0,1,test", f"{'other.wav' if duplicate else './A.wav'},bus,1,2,train"]
    rows += ["b.wav,bus,0,1,train", "c.wav,park,0,1,train"]
    (tmp_path / "meta.csv").write_text("\n".join(["file,label,start,end,split", *rows]))
    split = asc.split_clips(asc.extract_features(tmp_path, tmp_path / "store").clips)
    assert (split.test.tolist(), split.left_out.tolist(), split.train.tolist()) == ([0], [1], [2, 3])
