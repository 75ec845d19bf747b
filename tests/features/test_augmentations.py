import numpy as np
import pytest

from asc_keras import augmentations

BATCH = np.random.default_rng(0).normal(size=(64, 40, 50, 2)).astype(np.float32)


def applied(augmentation):
    given = BATCH.copy()
    result = augmentation(given, np.random.default_rng(1))
    np.testing.assert_array_equal(given, BATCH)
    assert result.dtype == np.float32
    return result


def test_random_erasing_changes_one_rectangle_of_the_stated_area():
    changed = (applied(augmentations.RandomErasing(probability=1, area=(0.25, 0.25))) != BATCH).all(axis=3)
    np.testing.assert_allclose(changed.mean(axis=(1, 2)), 0.25, atol=0.02)
    np.testing.assert_array_equal(changed, changed.any(axis=2)[:, :, None] & changed.any(axis=1)[:, None])


@pytest.mark.parametrize(("mask", "across"), [(augmentations.FrequencyMask, 2), (augmentations.TimeMask, 1)])
def test_masks_cover_whole_bands_or_frames(mask, across):
    changed = applied(mask(width=0.2)) != BATCH
    np.testing.assert_array_equal(changed.any(axis=(across, 3)), changed.all(axis=(across, 3)))
    assert changed.mean() == pytest.approx(0.1, abs=0.02)


def test_gain_and_frequency_response_are_constant_in_time_and_of_the_stated_size():
    to_decibels = 10 / np.log(10)
    gains = (applied(augmentations.RandomGain(6)) - BATCH) * to_decibels
    assert 5.5 < np.abs(gains).max() <= 6.001 and np.ptp(gains, axis=(1, 2, 3)).max() < 1e-4
    curves = (
        applied(augmentations.RandomFrequencyResponse(decibels=6, roll_off=0, probability=1)) - BATCH
    ) * to_decibels
    assert np.ptp(curves, axis=(2, 3)).max() < 1e-4
    assert curves.std() == pytest.approx(6, rel=0.15)


def test_a_roll_off_lowers_the_outer_bands():
    change = (
        (applied(augmentations.RandomFrequencyResponse(0, roll_off=20, probability=1)) - BATCH)
        * 10
        / np.log(10)
    )
    assert change.mean(axis=(0, 2, 3))[[0, 20, -1]] == pytest.approx([-10, 0, -10], abs=2)


def test_a_noise_floor_fills_quiet_bands_and_leaves_loud_ones():
    batch = BATCH + np.linspace(12, -12, 40, dtype=np.float32)[:, None, None]
    change = augmentations.RandomNoiseFloor(probability=1)(batch, np.random.default_rng(0)) - batch
    assert change.min() >= 0 and change[:, 0].mean() < 1e-3 and change[:, -1].mean() > 5


def test_band_shift_moves_whole_examples_by_one_band():
    shifted = applied(augmentations.BandShift(reach=1 / 40))[:, 1:-1]
    matches = np.array([(shifted == BATCH[:, first : first + 38]).all(axis=(1, 2, 3)) for first in range(3)])
    assert (matches.sum(axis=0) == 1).all() and matches.any(axis=1).all()


def test_freq_mixstyle_blends_band_statistics_and_keeps_the_rest():
    def standardised(batch):
        return (batch - batch.mean(axis=(2, 3), keepdims=True)) / batch.std(axis=(2, 3), keepdims=True)

    mixed = applied(augmentations.FreqMixStyle(probability=1, alpha=1e6))
    np.testing.assert_allclose(standardised(mixed), standardised(BATCH), atol=1e-4)
    means = BATCH.mean(axis=(2, 3))
    mates = 2 * mixed.mean(axis=(2, 3)) - means  # so large an alpha gives weights of a half
    assert np.abs(mates[:, None] - means[None]).max(axis=2).min(axis=1).max() < 0.01
