import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.audio_files import noise

from asc_keras import SYSTEMS, FeatureSettings, deltas, load_audio, log_mel, with_deltas
from asc_keras.features.logmel import LogMelStream
from asc_keras.features.mel import mel_filters
from asc_keras.features.settings import settings_for_rate


def librosas(waveform, settings):
    power = librosa.feature.melspectrogram(
        y=waveform,
        sr=settings.sample_rate,
        n_fft=settings.fft_size,
        win_length=settings.window_size,
        hop_length=settings.hop,
        window=settings.window,
        n_mels=settings.bands,
        htk=settings.mel_scale == "htk",
        norm="slaney" if settings.normalise else None,
    )
    return np.log(power + settings.floor).transpose(1, 2, 0)


@pytest.mark.parametrize(
    "settings",
    [
        *(
            FeatureSettings(mel_scale=scale, normalise=on)
            for scale in ("slaney", "htk")
            for on in (True, False)
        ),
        SYSTEMS["cp-mobile"].features,
        SYSTEMS["mlp-baseline"].features,
        settings_for_rate(8000),
    ],
)
def test_equals_librosa(settings):
    waveform = noise(channels=settings.channels or 2, rate=settings.sample_rate)
    np.testing.assert_allclose(
        log_mel(waveform, settings.sample_rate, settings), librosas(waveform, settings), atol=1e-3
    )


def test_equals_librosa_on_the_original_tau_clips(real_data):
    paths = list((real_data / "tau2019" / "audio").iterdir())
    assert len(paths) == 4
    for path in paths:
        stack = log_mel(*load_audio(path))
        assert stack.shape == (128, 469, 2)
        expected = librosas(librosa.load(path, sr=None, mono=False)[0], FeatureSettings())
        np.testing.assert_allclose(stack, expected, atol=1e-3, rtol=0)


@given(st.lists(st.integers(0, 9000), max_size=5))
def test_blocks_give_the_same_as_the_whole(cuts):
    waveform, stream = noise(9000 / 48_000, channels=2, rate=48_000), LogMelStream(FeatureSettings())
    *blocks, last = np.split(waveform, sorted(cuts), axis=1)
    parts = [*map(stream.push, blocks), stream.push(last, last=True)]
    np.testing.assert_allclose(np.concatenate(parts, axis=1), log_mel(waveform, 48_000), atol=1e-5)


def test_silence_and_one_sample_are_finite():
    np.testing.assert_allclose(log_mel(np.zeros(5000), 48_000), np.log(1e-8), rtol=1e-6)
    assert log_mel(np.ones(1), 48_000).shape == (128, 1, 1)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 32_000, 44_100, 96_000])
def test_settings_by_rule_leave_no_band_empty(rate):
    settings = settings_for_rate(rate)
    assert (mel_filters(settings).sum(axis=1) > 0).all()
    assert 43 <= settings.frames_per_second <= 47.1


def test_deltas():
    stack = np.array([1.0, 4, 9, 16], np.float32).reshape(1, 4, 1)
    assert with_deltas(stack)[0].T.tolist() == [[1, 4, 9, 16], [0, 3, 5, 7], [0, 3, 2, 2]]
    stack = np.random.default_rng(0).normal(size=(3, 469, 2))
    np.testing.assert_allclose(
        deltas(stack, method="regression"), librosa.feature.delta(stack, width=5, axis=1)[:, 2:-2], atol=1e-6
    )
    assert with_deltas(stack, method="regression").shape == (3, 461, 6)
