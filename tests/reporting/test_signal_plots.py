import numpy as np
import pytest
import scipy.fft

from asc_keras.errors import InputError
from asc_keras.features.logmel import log_mel
from asc_keras.features.settings import FeatureSettings
from asc_keras.reporting import plots
from asc_keras.reporting.canvas import image_bytes, new_axes

RATE = 16_000
SETTINGS = FeatureSettings(sample_rate=RATE, fft_size=512, hop=256, bands=40)
TONES = 0.5 * np.sin(2 * np.pi * np.array([[2000], [4000]]) * np.arange(2 * RATE) / RATE)
STACK = log_mel(TONES, RATE, SETTINGS)


def brightest_height(ax):
    values, (_, _, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    return bottom + (values.mean(axis=1).argmax() + 0.5) / len(values) * (top - bottom)


def test_a_long_waveform_keeps_its_peak_and_time():
    click = np.zeros((1, 60 * RATE))
    click[0, 45 * RATE + 7] = -0.9
    times, values = plots.plot_waveform(click, RATE, ax=new_axes()).lines[0].get_data()
    assert len(times) <= 8000 and (times[values.argmin()], values.min()) == pytest.approx(
        (45, -0.9), abs=0.02
    )


@pytest.mark.parametrize(("channel", "kilohertz"), [(0, 2), (1, 4)])
def test_a_tone_shows_at_its_frequency(channel, kilohertz):
    ax = plots.plot_spectrogram(TONES, RATE, channel=channel, ax=new_axes())
    assert (brightest_height(ax), ax.get_xlim()[1]) == pytest.approx((kilohertz, 2), abs=0.02)
    for plot in (plots.plot_mel, plots.plot_log_mel):
        ax = plot(STACK, SETTINGS, channel=channel, ax=new_axes())
        ticks = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
        assert brightest_height(ax) == pytest.approx(ticks[str(kilohertz)], abs=0.6)
        assert ax.get_xlim()[1] == pytest.approx(2, abs=0.02)


def test_deltas_and_mfcc_show_their_values():
    parabola = np.tile(np.arange(6.0) ** 2, (4, 1))
    assert plots.plot_deltas(parabola, ax=new_axes()).images[0].get_array()[0].tolist() == [0, 1, 3, 5, 7, 9]
    assert (
        plots.plot_deltas(parabola, order=2, ax=new_axes()).images[0].get_array()[0, 2:].tolist() == [2] * 4
    )
    cepstrum = plots.plot_mfcc(STACK, coefficients=40, ax=new_axes()).images[0].get_array()
    np.testing.assert_allclose(scipy.fft.idct(cepstrum.data, axis=0, norm="ortho"), STACK[..., 0], atol=1e-4)


def test_beta_densities():
    lines = plots.plot_beta([1, (2, 1)], ax=new_axes()).lines
    np.testing.assert_allclose(lines[0].get_ydata(), 1)
    np.testing.assert_allclose(lines[1].get_ydata(), 2 * lines[1].get_xdata())


def test_mel_filters_rise_in_frequency():
    peaks = [
        line.get_xdata()[line.get_ydata().argmax()]
        for line in plots.plot_mel_filters(SETTINGS, ax=new_axes()).lines
    ]
    assert len(peaks) == 40 and (np.diff(peaks) > 0).all() and peaks[-1] < 8


def test_before_and_after_share_their_scales_on_a_pyplot_figure():
    from matplotlib import pyplot

    before, after = plots.plot_before_after(STACK, STACK[:, :50] + 3, SETTINGS)
    assert before.images[0].get_clim() == after.images[0].get_clim()
    assert before.get_xlim() == after.get_xlim() and before.figure is pyplot.gcf()
    pyplot.close()


def test_silence_and_a_single_sample_can_be_drawn():
    ax = plots.plot_spectrogram(np.zeros((1, 1)), RATE, ax=new_axes())
    assert np.isfinite(ax.images[0].get_array()).all() and image_bytes(ax).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plots.plot_waveform(TONES.T, RATE), "channels, samples"),
        (lambda: plots.plot_log_mel(STACK[None]), "bands, frames, channels"),
        (lambda: plots.plot_log_mel(STACK, channel=2), "channel from 0 to 1"),
        (lambda: plots.plot_log_mel(STACK, FeatureSettings()), "128 bands, but the stack has 40"),
        (lambda: plots.plot_beta([0]), "above 0"),
    ],
)
def test_bad_input_is_refused(draw, cause):
    with pytest.raises(InputError, match=cause):
        draw()
