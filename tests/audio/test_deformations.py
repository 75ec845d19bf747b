import numpy as np
import pytest

from asc_keras import Deformation, InputError, mix_waveforms

RATE = 16_000
TONE = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE, dtype=np.float32)[None]


def pitch(waveform):
    return np.abs(np.fft.rfft(waveform[0])).argmax() * RATE / waveform.shape[1]


@pytest.mark.parametrize(
    ("kind", "amount", "hertz", "seconds"),
    [("time_stretch", 2, 440, 0.5), ("pitch_shift", 12, 880, 1), ("resample", 8000, 880, 1)],
)
def test_pitch_and_length(kind, amount, hertz, seconds):
    deformed = Deformation(kind, amount)(TONE, RATE)
    assert pitch(deformed) == pytest.approx(hertz, abs=3)
    assert deformed.shape == (1, seconds * RATE)


def test_levels():
    np.testing.assert_allclose(Deformation("gain", -20)(TONE, RATE), TONE / 10, atol=1e-7)
    added = Deformation("noise", 20)(TONE, RATE) - TONE
    assert TONE.std() / added.std() == pytest.approx(10, rel=0.03)


def test_mixing_two_waveforms():
    assert mix_waveforms([1.0, 1, 1], [[0.0, 0], [2, 2]], weight=0.25).tolist() == [
        [0.25, 0.25],
        [1.75, 1.75],
    ]


def test_unknown_kind():
    with pytest.raises(InputError, match="pitch_shift"):
        Deformation("pitch", 1)
