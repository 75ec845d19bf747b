import numpy as np
import pytest
from support.tones import HERTZ, RATE, tone_classifier, tones

import asc_keras as asc
from asc_keras.reporting.canvas import new_axes

MODEL = tone_classifier(window=300)


def burst(name, at, *, level=1.0):
    return level * tones(("silence", at - 0.3), (name, 0.6), ("silence", 5.7 - at))


SOUND = tones(("noise", 6)) + burst("high", 4.5) + burst("low", 1.5, level=0.5)


def test_the_deciding_event_counts_for_and_its_rival_against():
    found = asc.explain(MODEL, SOUND, RATE)
    assert (found.label, found.probability) == ("high", pytest.approx(MODEL.predict(SOUND, RATE)["high"][0]))
    best, worst = found.tiles.iloc[0], found.tiles.iloc[-1]
    assert (best["seconds"], worst["seconds"]) == (4.5, 1.5) and worst["weight"] < -1 and best["weight"] > 1
    for tile, name in ((best, "high"), (worst, "low")):
        assert tile["hertz"] == min(found.tiles["hertz"], key=lambda centre: abs(centre - HERTZ[name]))
    assert np.abs(found.weights[3:5]).max() < 0.05
    assert "at 4.5 s counted most for high" in repr(found)
    assert asc.explain(MODEL, SOUND, RATE, label="low").tiles["seconds"][0] == 1.5


def test_one_tile_is_twenty_decibels():
    def by_level(windows):
        odds = np.exp(windows).mean(axis=(1, 2, 3))
        return np.column_stack([odds, 0 * odds + 1e-9, 0 * odds]) / (odds + 1e-9)[:, None]

    found = asc.explain(asc.SceneClassifier(MODEL.card, by_level), SOUND, RATE, bands=1, moments=1)
    assert found.probability == pytest.approx(1) and found.weights.item() == pytest.approx(
        np.log(100), abs=0.01
    )


def test_an_excerpt_of_a_file_keeps_its_times_in_the_plot(tmp_path):
    asc.save_wav(tmp_path / "long.wav", np.hstack([tones(("middle", 20)), SOUND]), RATE)
    found = asc.explain(MODEL, tmp_path / "long.wav", start=20)
    assert (found.start, found.end, found.tiles["seconds"][0]) == (20, 26, 24.5)
    ax = asc.plots.plot_explanation(found, ax=new_axes())
    colours = ax.images[-1].get_array()
    redness = (colours[..., 0] - colours[..., 2]) * colours[..., 3]
    assert redness[found.weights > 1].min() > 0 > redness[found.weights < -1].max()
    assert ax.get_xlim() == (20, 26) and ax.images[0].get_extent() == ax.images[1].get_extent()


@pytest.mark.parametrize(
    ("sound", "options", "message"),
    [
        (0 * SOUND, {}, "no sound to explain"),
        (SOUND, {"start": 7}, "no sound to explain from 7"),
        (SOUND, {"label": "tram"}, "no class 'tram'"),
        (SOUND, {"seconds": 3600}, "up to 60 seconds"),
        (SOUND, {"bands": 0}, "1 to 64 bands"),
    ],
)
def test_mistakes_are_named(sound, options, message):
    with pytest.raises(asc.InputError, match=message):
        asc.explain(MODEL, sound, RATE, **options)


def test_a_classical_model_has_timelines_and_explanations_on_a_log_mel(tiny_clips, tmp_path):
    model = asc.load_classifier(asc.train(tiny_clips, tmp_path, system="gmm-baseline").model_path)
    path = tiny_clips["path"].iloc[0]
    label = model.predict(path)["label"][0]
    found, why = asc.timeline(model, path), asc.explain(model, path, bands=3, moments=2)
    assert list(found.segments["label"]) == [label] == [why.label] and np.abs(why.weights).max() > 0
    np.testing.assert_allclose(found.spectrogram, why.stack[..., 0], atol=1e-3)
    click = np.pad(np.ones((1, 1)), ((0, 0), (44_100, 44_100)))
    assert asc.timeline(model, click, 44_100).segments["probability"].notna().tolist() == [False, True, False]
