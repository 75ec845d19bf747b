"""Mistakes with folders, labels and finished runs, on a classical system that trains in a moment."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support.audio_files import noise
from support.tones import RATE, tone_classifier, tones

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.training.data import TrainingData

GMM = "gmm-baseline"
LATIN_1_NAME = os.fsdecode(b"caf\xe9.wav")


@pytest.fixture(scope="module", autouse=True)
def no_plots():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("asc_keras.reporting.run_report.run_report", lambda **parts: parts["title"])
        yield


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("careless") / "recordings"
    for name in ("low", "middle", "high"):
        for take in range(3):
            waveform = tones((name, 1)) + noise(rate=RATE, seed=take, level=0.01)
            asc.save_wav(folder / name / f"{take}.wav", waveform, RATE)
    return folder


@pytest.fixture(scope="module")
def finished(recordings, no_plots):
    return asc.train(recordings, recordings.with_name("run"), system=GMM)


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "run")


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("job", ["train", "features", "quickstart"])
@pytest.mark.parametrize(("out", "cause"), [("mine", "is a file"), ("mine/below", "cannot be written to")])
def test_out_names_a_file(recordings, tmp_path, job, out, cause):
    (tmp_path / "mine").write_text("mine")
    result = command(job, *[recordings] * (job != "quickstart"), "--out", tmp_path / out)
    assert result.exit_code == 1 and f"{tmp_path / out} {cause}" in result.output
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_source_never_becomes_a_store(recordings, tmp_path):
    source = shutil.copytree(recordings, tmp_path / "source")
    with pytest.raises(asc.InputError, match="holds the recordings themselves"):
        asc.extract_features(source, source)
    assert len(asc.extract_features(source, source / "features")) == len(asc.load_clips(source)) == 9


def test_runs_inside_a_source_add_no_clips(recordings, finished, tmp_path):
    source = shutil.copytree(recordings, tmp_path / "source")
    run = shutil.copytree(finished.folder, source / "runs" / "quickstart")
    asc.simulate_scenes(run / "scenes", scenes=("bus", "park"), locations=1, takes=1, seconds=1)
    assert asc.load_clips(source)["scene_label"].value_counts().to_dict() == {
        "high": 3,
        "low": 3,
        "middle": 3,
    }
    assert len(asc.load_clips(run / "scenes")) == 2


@pytest.mark.parametrize(
    ("folds", "fold", "cause"),
    [
        ([1, 2, 3] * 3, 4, "no fold 4"),
        ([1, 2, 3] * 3, "first", "a number or 'all'"),
        ([1, 2, 2] + [2] * 6, "all", "two classes"),
        ([-1] * 9, "all", "No clip can be held out"),
    ],
)
def test_an_impossible_fold_is_refused_before_any_work(recordings, tmp_path, folds, fold, cause):
    with pytest.raises(asc.InputError, match=cause):
        asc.train(asc.load_clips(recordings).assign(fold=folds), tmp_path / "run", system=GMM, fold=fold)
    assert not (tmp_path / "run").exists()


def test_cross_validating_a_store_without_folds_says_why(recordings, tmp_path):
    store = asc.extract_features(asc.load_clips(recordings)[::3], tmp_path / "store", system=GMM)
    with pytest.raises(asc.InputError, match="only one recording"):
        asc.train(store, tmp_path / "run", system=GMM, fold="all")


@pytest.mark.parametrize(
    "names", [("filename", "fold", "identifier"), ("label", "1e3", "-"), ("nan", "True", "0")]
)
def test_classes_named_like_columns_or_values(recordings, tmp_path, names):
    clips = asc.load_clips(recordings).assign(scene_label=np.repeat(names, 3), fold=[1, 2, 2] * 3)
    run = asc.Run(asc.train(clips, tmp_path, system=GMM, fold="all"))
    table = run.predictions.sort_values("filename")
    assert table["scene_label"].tolist() == table["predicted"].tolist() == clips["scene_label"].tolist()
    assert run.scores.accuracy == 1 and run.scores.log_loss == pytest.approx(run.metrics["log_loss"])
    assert asc.predict(run.folds[0], clips["path"])["label"].tolist() == clips["scene_label"].tolist()


def test_evaluate_reads_labels_as_the_model_spells_them(recordings):
    clips = asc.load_clips(recordings)
    result = asc.evaluate(tone_classifier(), clips.assign(scene_label=clips["scene_label"].str.upper()))
    assert result.scores.accuracy == 1
    with pytest.raises(asc.InputError, match="knows low, middle, high, but the source has only bus"):
        asc.evaluate(tone_classifier(), clips.assign(scene_label="bus"))


def test_evaluate_leaves_out_other_stretches_of_a_training_file(recordings, tmp_path):
    files = [recordings / "low" / "0.wav"] * 2 + [recordings / "high" / "0.wav"]
    stretches = {"start": [0, 0.5, 0], "end": [0.5, 1, 1], "split": ["train", "test", "test"]}
    clips = pd.DataFrame({"filename": files, "scene_label": ["low", "low", "high"], **stretches})
    classifier = tone_classifier()
    classifier.trained_on = frozenset(asc.extract_features(clips, tmp_path).clips["digest"][:1])
    result = asc.evaluate(classifier, clips)
    assert (result.left_out, result.predictions["scene_label"].tolist()) == (1, ["high"])


def test_a_removed_model_is_named_and_not_offered(recordings, run, messages):
    (run / "model.h5").unlink()
    result = command("train", recordings, "--out", run, "--system", GMM)
    assert result.exit_code == 0 and "Model:" not in result.stdout
    assert "model.h5 has been removed" in messages.text


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: "".join(text.splitlines(keepends=True)[:-1]),
        lambda text: text[: text.rindex(",")],
        lambda text: text.replace(",", ";"),
        lambda text: text.rstrip() + "x\n",
        None,
    ],
)
def test_damaged_predictions_give_no_scores(run, damage):
    path = run / "predictions.csv"
    lines = [",".join(line.split(",")[:6]) + "\n" for line in path.read_text().splitlines()]
    path.write_text(damage("".join(lines))) if damage else path.unlink()
    with pytest.raises(asc.InputError, match="predictions.csv is (damaged|missing)"):
        print(asc.Run(run).scores)


@pytest.mark.parametrize("name", ["metrics.json", "run.json"])
@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": 2}'])
def test_a_damaged_record_is_named(recordings, run, name, text):
    (run / name).write_text(text)
    with pytest.raises(asc.InputError, match=f"{name} (is damaged|needs a newer)|other settings"):
        asc.train(recordings, run, system=GMM)


def test_a_read_only_store_trains_but_takes_no_features(recordings, run, tmp_path, monkeypatch):
    store, open_file = run / "features", Path.open

    def refusing(path, mode="r", *arguments, **options):
        if store in path.parents and mode[0] != "r":
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return open_file(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", refusing)
    assert asc.train(store, tmp_path / "other", system=GMM).metrics["accuracy"] == 1
    with pytest.raises(asc.InputError, match="features cannot be written to: Read-only"):
        asc.extract_features(recordings, store, system=GMM)


def test_what_a_killed_job_left_half_written_is_cleared(recordings, run, tmp_path, monkeypatch):
    monkeypatch.setenv("ASC_KERAS_CACHE", str(tmp_path))
    (tmp_path / "shards").mkdir()
    dead = [run / ".model.h5.0123abcd.partial", tmp_path / "shards" / ".old.npy.0123abcd.partial"]
    kept = [run / ".mine.partial", tmp_path / "shards" / ".growing.npy.0123abcd.partial"]
    for path in dead + kept:
        path.touch()
    os.utime(dead[1], (0, 0))
    asc.train(recordings, run, system=GMM)
    asc.open_features(run / "features").stack(0)
    assert [path for path in dead + kept if path.exists()] == kept


def test_names_that_are_not_utf_8(recordings, finished, tmp_path):
    source = shutil.copytree(recordings, tmp_path / "source")
    try:
        odd = (source / "low" / "0.wav").rename(source / "low" / LATIN_1_NAME)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    with pytest.raises(asc.InputError, match=r"caf\\xe9.wav is not UTF-8"):
        asc.load_clips(source)
    assert "caf\\xe9.wav\tlow" in command("predict", finished.folder, odd).stdout
    trained = command("train", recordings, "--out", tmp_path / LATIN_1_NAME, "--system", GMM)
    assert trained.exit_code == 0 and json.loads((tmp_path / LATIN_1_NAME / "metrics.json").read_text())


def test_a_waveform_in_place_of_a_file_is_named():
    with pytest.raises(asc.InputError, match="one waveform and its sample_rate"):
        tone_classifier().predict((tones(("low", 1)), RATE))


def test_an_empty_band_is_standardised_safely(tmp_path):
    stacks = np.random.default_rng(0).normal(size=(4, 8, 400))
    stacks[:, 0] = -18
    store = asc.import_features((stacks, list("abab")), tmp_path, axes="clips bands frames")
    means, deviations = TrainingData.of(store, np.arange(4)).band_statistics()
    np.testing.assert_allclose(means.ravel(), [-18] + [0] * 7, atol=0.1)
    np.testing.assert_allclose(deviations.ravel(), [(0.1 * 7 / 8) ** 0.5] + [1] * 7, atol=0.1)


def test_an_unreadable_test_part_is_not_replaced_by_another(recordings, tmp_path):
    clips = asc.load_clips(recordings).assign(split=["test"] + ["train"] * 8)
    clips.loc[0, "path"] = str(tmp_path / "gone.wav")
    with pytest.raises(asc.InputError, match="None of the test clips could be read. high/0.wav"):
        asc.train(clips, tmp_path / "run", system=GMM)


def test_a_tilde_means_the_home_folder(recordings, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recordings, "audio")
    asc.extract_features("~/audio", "~/store", system=GMM)
    asc.train("~/store", "~/run", system=GMM)
    assert asc.predict("~/run", "~/audio/low")["label"].tolist() == ["low"] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audio", "run", "store"]
