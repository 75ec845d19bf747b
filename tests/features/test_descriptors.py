import subprocess
import sys
from dataclasses import replace

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc_keras.errors import InputError
from asc_keras.features.descriptors import DESCRIPTOR_NAMES, DescriptorStream, frame_descriptors
from asc_keras.systems.classical import PAPER_DESCRIPTORS

RATE = 44_100
SMALL = replace(
    PAPER_DESCRIPTORS, sample_rate=8000, channels=2, fft_size=128, window_size=100, hop=50, bands=16
)


@pytest.fixture(scope="module")
def chirp():
    time = np.arange(2 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (0.3 * np.sin(2 * np.pi * 2000 * time**2) + time * noise).astype(np.float32)


def test_descriptors_equal_librosas(chirp):
    ours = frame_descriptors(chirp, RATE)
    assert (ours.shape, ours.dtype) == ((len(DESCRIPTOR_NAMES), 101, 1), np.float32)
    row = dict(zip(DESCRIPTOR_NAMES, ours[..., 0], strict=True))

    magnitude = np.abs(librosa.stft(chirp, n_fft=2048, win_length=1764, hop_length=882, window="hamming"))
    mel = librosa.feature.melspectrogram(S=magnitude**2, sr=RATE, n_mels=40)
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(mel + 1e-8, top_db=None), n_mfcc=13)
    padded = np.pad(mfcc, ((0, 0), (4, 4)), mode="edge")
    delta = librosa.feature.delta(padded, width=5)
    expected = np.vstack([padded, delta, librosa.feature.delta(delta, width=5)])[:, 4:-4]
    np.testing.assert_allclose(ours[:39, :, 0], expected, atol=0.01)

    crossings = librosa.feature.zero_crossing_rate(
        np.pad(chirp, 882), frame_length=1764, hop_length=882, center=False
    )
    np.testing.assert_allclose(row["zero-crossing-rate"], crossings[0], atol=1e-7)
    centroid = librosa.feature.spectral_centroid(S=magnitude, sr=RATE)
    np.testing.assert_allclose(1000 * row["spectral-centroid"], centroid[0], rtol=1e-4)
    roll_off = librosa.feature.spectral_rolloff(S=magnitude, sr=RATE, roll_percent=0.9)
    np.testing.assert_allclose(1000 * row["spectral-roll-off"], roll_off[0], rtol=1e-5)


@given(st.lists(st.integers(0, 400), min_size=1, max_size=8).filter(sum))
def test_blocks_give_what_the_whole_gives(sizes):
    waveform = np.random.default_rng(1).normal(0, 0.1, (2, sum(sizes))).astype(np.float32)
    stream = DescriptorStream(SMALL)
    blocks = np.split(waveform, np.cumsum(sizes), axis=1)
    parts = [stream.push(block, last=block is blocks[-1]) for block in blocks]
    whole = frame_descriptors(waveform, 8000, SMALL)
    assert whole.shape == (42, 1 + sum(sizes) // 50, 2)
    np.testing.assert_allclose(np.concatenate(parts, axis=1), whole, atol=1e-4)


def test_channels_are_described_apart(chirp):
    stereo = chirp[:2000].reshape(2, -1)
    right = frame_descriptors(stereo[1], 8000, replace(SMALL, channels=1))
    np.testing.assert_allclose(frame_descriptors(stereo, 8000, SMALL)[..., 1:], right, atol=1e-4)


def test_a_loud_sound_later_changes_nothing_before_it(chirp):
    quiet = chirp * 1e-4
    alone, followed = frame_descriptors(quiet, RATE), frame_descriptors(np.append(quiet, chirp), RATE)
    np.testing.assert_allclose(followed[:, :90], alone[:, :90], atol=1e-4)


@pytest.mark.parametrize("samples", [1, 5000])
def test_silence_is_the_floor_and_zeros(samples):
    stack = frame_descriptors(np.zeros(samples), RATE)
    assert stack.shape[1] == 1 + samples // 882
    np.testing.assert_allclose(stack[0], -80 * np.sqrt(40), rtol=1e-6)
    np.testing.assert_allclose(stack[1:], 0, atol=1e-4)


def test_float16_holds_them(chirp):
    stack = frame_descriptors(chirp, RATE)
    assert (np.abs(stack.astype(np.float16) - stack).max(axis=1) < 0.01 * stack.std(axis=1)).all()
    fastest = frame_descriptors(chirp * 32768, 768_000, replace(PAPER_DESCRIPTORS, sample_rate=768_000))
    assert np.abs(fastest).max() < np.finfo(np.float16).max


def test_too_few_bands_are_refused():
    with pytest.raises(InputError, match="at least 13 bands"):
        DescriptorStream(replace(SMALL, bands=12))


def test_librosa_is_not_imported():
    code = "import sys, asc_keras.features.descriptors; assert 'librosa' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
