import itertools
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.tones import RATE, SETTINGS, tone_classifier, tones

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.inference.timeline import timeline_of_blocks
from asc_keras.inference.timeline_audio import Overview, excerpt, split_at_silence
from asc_keras.inference.timeline_smoothing import moving_mean, steady_labels
from asc_keras.reporting.canvas import image_bytes, new_axes
from asc_keras.tables import read_csv

MODEL = tone_classifier()
WALK = (("low", 11.3), ("high", 8), ("silence", 2.2), ("high", 6), ("middle", 9.1))


def in_blocks(waveform, size):
    return [(waveform[:, start : start + size], RATE) for start in range(0, waveform.shape[1], size)]


@pytest.mark.parametrize("rate", [RATE, 22_050])
@pytest.mark.parametrize("window", [100, 250])
def test_boundaries_fall_at_the_joins_whatever_the_rate_and_window(rate, window):
    found = asc.timeline(tone_classifier(window=window), tones(*WALK, rate=rate), rate)
    assert list(found.segments["label"]) == [name for name, _ in WALK]
    errors = np.abs(found.segments["end"] - np.cumsum([seconds for _, seconds in WALK]))
    assert errors.max() <= window / 50 / 2 and errors[[1, 2]].max() < 0.04 and errors[4] < 1e-3
    for table in (found.segments, found.steps):
        assert [0, *table["end"]] == [*table["start"], found.seconds] and (
            table["end"] > table["start"]
        ).all()
        sums = table[MODEL.classes].sum(axis=1, skipna=False)
        np.testing.assert_allclose(sums, np.where(table["label"] == "silence", np.nan, 1), rtol=1e-5)


def test_a_steady_clip_gets_the_probabilities_of_predict():
    noise = np.random.default_rng(1).normal(0, 0.1, (1, 2 * RATE))
    segments, predicted = asc.timeline(MODEL, noise, RATE).segments, MODEL.predict(noise, RATE)
    np.testing.assert_allclose(segments[MODEL.classes], predicted[MODEL.classes], rtol=1e-5)


@pytest.mark.parametrize(("smoothing", "labels"), [(5, ["low"]), (2, ["low", "high", "low"])])
def test_smoothing_absorbs_shorter_interruptions(smoothing, labels):
    sound = tones(("low", 10), ("high", 3.5), ("low", 10))
    assert list(asc.timeline(MODEL, sound, RATE, smoothing=smoothing).segments["label"]) == labels


@pytest.mark.parametrize("seconds", [0.001, 0.2, 40])
@pytest.mark.parametrize("kind", ["zeros", "offset", "dither"])
def test_digital_silence_is_no_scene(kind, seconds):
    dither = np.random.default_rng(0).integers(-1, 2, (2, round(seconds * RATE))) / 2**15
    found = asc.timeline(
        MODEL, {"zeros": 0 * dither, "offset": 0 * dither + 0.01, "dither": dither}[kind], RATE
    )
    assert str(found) == f"0.000000\t{seconds:.6f}\tsilence" and np.isnan(found.spectrogram).all()
    legend = asc.plots.plot_timeline(found, ax=new_axes()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["silence"]


def test_faint_sound_a_dead_channel_and_a_dropout_are_not_silence():
    sound = tones(("low", 3), ("silence", 0.3), ("low", 3))
    assert list(asc.timeline(MODEL, np.vstack([0 * sound, sound / 1000]), RATE).segments["label"]) == ["low"]


def test_no_window_reaches_into_silence():
    seen = []
    model = asc.SceneClassifier(MODEL.card, lambda windows: seen.append(windows) or MODEL.engine(windows))
    found = asc.timeline(model, tones(("silence", 1), ("low", 0.3), ("silence", 1), ("high", 5)), RATE)
    assert list(found.segments["label"]) == ["silence", "low", "silence", "high"]
    assert (np.concatenate(seen).max(axis=1) < -18).mean() < 0.1


@given(st.lists(st.integers(1, 40), min_size=2, max_size=7), st.integers(1, 30))
def test_silence_is_found_alike_in_blocks_of_any_size(cells, block_cells):
    is_zero = np.repeat(np.arange(len(cells)) % 2 == 0, np.array(cells) * 256)
    waveform = np.where(is_zero, 0, np.cos(np.arange(len(is_zero))))[None]
    marked = list(split_at_silence(in_blocks(waveform, 256 * block_cells)))
    np.testing.assert_array_equal(np.hstack([block for _, (block, _) in marked]), waveform)
    expected = is_zero & np.repeat(np.array(cells) * 256 >= RATE / 2, np.array(cells) * 256)
    np.testing.assert_array_equal(np.hstack([[mark] * block.size for mark, (block, _) in marked]), expected)


@given(st.integers(0, 120), st.integers(1, 120), st.integers(1, 50))
def test_an_excerpt_is_a_slice(first, count, size):
    samples = np.arange(100.0)[None]
    blocks = excerpt(in_blocks(samples, size), first / RATE, count / RATE)
    assert [value for block, _ in blocks for value in block[0]] == list(samples[0, first : first + count])


@given(st.integers(0, 1000), st.floats(0, 4))
def test_the_steady_path_is_the_best_of_all_paths(seed, smoothing):
    rng = np.random.default_rng(seed)
    probabilities, seconds = rng.dirichlet([0.4] * 3, 5), rng.uniform(0.5, 2, 5)

    def worth(path):
        return probabilities[range(5), path] @ seconds - smoothing / 2 * np.count_nonzero(np.diff(path))

    best = max(map(worth, itertools.product(range(3), repeat=5)))
    assert worth(steady_labels(probabilities, seconds, smoothing)) == pytest.approx(best)


def test_the_moving_mean_shrinks_at_the_ends():
    values = np.array([[0.0], [3], [6], [0]])
    assert moving_mean(values, np.arange(4.0), 2).ravel().tolist() == [1.5, 3, 3, 3]


def test_the_overview_holds_the_means_of_neighbouring_frames():
    stack, overview = np.random.default_rng(0).normal(size=(32, 6000, 2)), Overview(SETTINGS)
    for start in range(0, 6000, 333):
        overview.add(stack[:, start : start + 333], start)
    picture = overview.picture(6400)
    np.testing.assert_allclose(picture[:, :1500], stack.reshape(32, 1500, -1).mean(axis=2), atol=1e-6)
    assert picture.shape == (32, 1600) and np.isnan(picture[:, 1500:]).all()


def test_memory_does_not_follow_the_length():
    model, block, peaks = tone_classifier(window=500), (tones(("low", 15)), RATE), []
    for minutes in (10, 60):
        tracemalloc.start()
        found = timeline_of_blocks(model, itertools.repeat(block, 4 * minutes), name="long")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.seconds == 60 * minutes
    features_of_an_hour = 3600 * 50 * 32 * 4
    assert peaks[1] - peaks[0] < features_of_an_hour / 4


def test_odd_class_names_stay_text_in_every_output(tmp_path):
    classes = ("=cmd|$x^$", "start", "_two\tparts\nhere")
    found = asc.timeline(tone_classifier(classes), tones(("low", 6), ("middle", 6), ("high", 6)), RATE)
    found.save_csv(tmp_path / "segments.csv")
    assert ",'=cmd" in (tmp_path / "segments.csv").read_text()
    table = read_csv(tmp_path / "segments.csv", text_columns=["label"])
    assert tuple(table["label"]) == classes and table["p(start)"][1] > 0.8
    found.save_audacity(tmp_path / "labels.txt")
    rows = [line.split("\t") for line in (tmp_path / "labels.txt").read_text().splitlines()]
    assert [label for _, _, label in rows] == [*classes[:2], "_two parts here"]
    for plot in (asc.plots.plot_timeline, asc.plots.plot_timeline_probabilities):
        ax = plot(found, ax=new_axes())
        assert len(ax.get_legend().get_texts()) == 3 and image_bytes(ax).startswith(b"\x89PNG")


def test_the_plots_put_each_scene_at_its_time():
    found = asc.timeline(MODEL, tones(("low", 120), ("silence", 60), ("high", 180)), RATE)
    ax = asc.plots.plot_timeline(found, ax=new_axes())
    spans = {bar.get_label(): bar.get_paths()[0].get_extents().intervalx for bar in ax.collections}
    np.testing.assert_allclose(
        [spans["low"], spans["silence"], spans["high"]], [[0, 2], [2, 3], [3, 6]], atol=0.01
    )
    assert ax.get_xlabel() == "Time (min)" and tuple(ax.images[0].get_extent()[:2]) == (0, 6)
    assert ax.get_ylim() == (-0.5, 31.5)
    peaks = ax.images[0].get_array().argmax(axis=0)
    assert peaks[len(peaks) // 4] < 5 and peaks[-len(peaks) // 4] > 25
    high = asc.plots.plot_timeline_probabilities(found, ax=new_axes()).lines[0]
    assert np.interp([1, 5], *high.get_data()) == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize("options", [{"step": 0}, {"step": 2.5}, {"smoothing": -1}, {"smoothing": np.nan}])
def test_mistaken_options_are_named(options):
    with pytest.raises(asc.InputError, match=f"Expected a {next(iter(options))}"):
        asc.timeline(MODEL, tones(("low", 1)), RATE, **options)


def test_the_command_writes_every_form_and_overwrites_nothing(tiny_run, tiny_clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clips = [asc.load_audio(path) for path in tiny_clips["path"].iloc[[0, -1]]]
    asc.save_wav("walk.wav", np.hstack([clips[0][0], 0 * clips[0][0], clips[1][0]]), clips[0][1])
    command = ["timeline", str(tiny_run.model_path), "walk.wav"]
    outputs = ["--csv", "a.csv", "--steps", "b.csv", "--audacity", "c.txt", "--plot", "d.pdf"]
    result = CliRunner().invoke(main, command + outputs)
    assert result.exit_code == 0, result.output
    table = read_csv("a.csv", text_columns=["label"])
    assert table["end"].tolist() == pytest.approx([2, 4, 6], abs=0.02) and table["label"][1] == "silence"
    assert result.stdout == (tmp_path / "c.txt").read_text() and len(read_csv("b.csv", text_columns=[])) >= 3
    assert (tmp_path / "d.pdf").read_bytes().startswith(b"%PDF")
    for arguments, status, message in [
        (command + outputs, 1, "a.csv exists"),
        ([*command, "--csv", "walk.wav", "--overwrite"], 2, "named twice"),
        ([*command, "--plot", "e.doc"], 2, "must end in"),
        ([*command[:2], "a.csv"], 1, "a.csv is not audio"),
    ]:
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == status and message in result.stderr
