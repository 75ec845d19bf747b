import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from support.small_systems import SMALL

import asc_keras as asc
from asc_keras import files
from asc_keras.training.checkpoints import Checkpoints


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_run_folder_of_format_1(tiny_run):
    names = {path.name for path in tiny_run.folder.rglob("*")}
    assert names == {
        "run.json",
        "model.h5",
        "metrics.json",
        "predictions.csv",
        "history.csv",
        "report.html",
        "checkpoints",
    }
    metrics = json.loads((tiny_run.folder / "metrics.json").read_text())
    predictions, history = (
        pd.read_csv(tiny_run.folder / name) for name in ("predictions.csv", "history.csv")
    )
    assert {"per_class", "confusion_matrix", "settings", "seed", "versions"} < set(metrics)
    assert list(predictions)[:6] == ["filename", "scene_label", "predicted", "bus", "park", "street_traffic"]
    labels = predictions["scene_label"], predictions["predicted"]
    assert metrics["accuracy"] == sklearn.metrics.accuracy_score(*labels) > 0.8
    assert metrics["macro_f1"] == pytest.approx(sklearn.metrics.f1_score(*labels, average="macro"))
    assert history["epoch"].tolist() == list(range(1, 13)) and (
        history[["examples", "train_seconds"]] > 0
    ).all(axis=None)
    assert metrics["format_version"] == 1 and "simulated" in tiny_run.report_path.read_text()


def test_a_finished_run_is_returned_and_other_settings_are_refused(
    tiny_run, tiny_store, tiny_clips, tmp_path
):
    folder = shutil.copytree(tiny_run.folder, tmp_path / "run")
    before = contents(folder)
    assert asc.train(tiny_store, folder, epochs=12, fold=1).metrics == tiny_run.metrics
    relabelled = asc.extract_features(
        tiny_clips.replace({"scene_label": {"bus": "coach"}}), tmp_path / "store"
    )
    for source, change, named in (
        (tiny_store, {"epochs": 13}, "epochs is 12 there, 13 here"),
        (tiny_store, {"seed": 1}, "seed is 0 there, 1 here"),
        (tiny_store, {"fold": 2}, "fold is 1 there, 2 here"),
        (relabelled, {}, "labels"),
    ):
        with pytest.raises(asc.InputError, match=named):
            asc.train(source, folder, **{"epochs": 12, **change})
    assert contents(folder) == before


def test_a_users_own_model_is_never_overwritten(tiny_store, tmp_path):
    (tmp_path / "model.h5").write_text("mine")
    with pytest.raises(asc.InputError, match="would be overwritten"):
        asc.train(tiny_store, tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_a_papers_system_refuses_other_features(tiny_store, tmp_path):
    with pytest.raises(asc.InputError, match="sample_rate is 16000 there, 48000 here"):
        asc.train(tiny_store, tmp_path, system="alexnet")


def test_resuming_is_exact_and_outlasts_a_failing_drive(tiny_store, tmp_path, monkeypatch, messages):
    unbroken = asc.train(tiny_store, tmp_path / "unbroken", system=SMALL)
    save, write, tried = Checkpoints.save, Path.write_bytes, set()

    def interrupted(self, checkpoint):
        save(self, checkpoint)
        if len(checkpoint.history) == 4:
            raise KeyboardInterrupt

    def failing_at_first(path, data):
        name = path.name.split(".")[1] if path.name.startswith(".") else path.name
        if name in {"slot-a.npz", "model", "metrics"} - tried:
            tried.add(name)
            raise OSError(errno.ENOTCONN, "Transport endpoint is not connected")
        return write(path, data)

    monkeypatch.setattr(files, "RETRY_PAUSES", (0,))
    monkeypatch.setattr(Path, "write_bytes", failing_at_first)
    monkeypatch.setattr(Checkpoints, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        asc.train(tiny_store, tmp_path / "broken", system=SMALL, checkpoint_seconds=0)
    resumed = asc.train(tiny_store, tmp_path / "broken", system=SMALL)
    assert len(tried) == 3 and "Resuming after epoch 4" in messages.text
    np.testing.assert_allclose(resumed.history["loss"], unbroken.history["loss"], atol=1e-5)
    np.testing.assert_allclose(
        resumed.predictions[resumed.classes], unbroken.predictions[resumed.classes], atol=1e-5
    )


def test_a_loss_that_turns_nan_ends_the_run_without_a_model(tiny_store, tmp_path):
    system = SMALL.with_recipe(augmentations=(lambda batch, rng: batch * np.nan,))
    with pytest.raises(asc.TrainingError, match="loss became nan|no longer finite"):
        asc.train(tiny_store, tmp_path, system=system, checkpoint_seconds=0)
    assert [path.name for path in contents(tmp_path)] == ["run.json"]


def test_awkward_labels_an_unseen_class_and_validation(tiny_clips, tmp_path):
    clips = tiny_clips.replace({"scene_label": {"bus": "café/<b>", "park": "NA", "street_traffic": "007"}})
    place = clips["identifier"].str[-1]
    clips["split"] = place.map({"0": "test", "1": "validation"}).fillna("train")
    clips.loc[0, "scene_label"] = "=unseen"
    run = asc.train(clips, tmp_path, system=SMALL)
    assert run.classes == asc.load_classifier(tmp_path).classes == ["007", "NA", "café/<b>"]
    assert run.predictions["scene_label"].tolist() == clips["scene_label"][place == "0"].tolist()
    assert run.scores.accuracy <= 5 / 6 and run.history["val_accuracy"].iloc[-1] > 0.5
    assert "café/<b>" not in run.report_path.read_text(encoding="utf-8")


def test_the_test_part_changes_nothing_that_is_learnt(tiny_store, tmp_path):
    stacks = np.array([tiny_store.stack(row)[::4, :40] for row in range(len(tiny_store))])
    tested = np.arange(len(stacks)) % 5 == 0
    weights = []
    for offset in (0, 3):
        stacks[tested] += offset
        store = asc.import_features(
            (stacks, tiny_store.clips["scene_label"]),
            tmp_path / f"store-{offset}",
            axes="clips bands frames channels",
            split=np.where(tested, "test", "train"),
        )
        classifier = asc.load_classifier(asc.train(store, tmp_path / f"run-{offset}", epochs=2).folder)
        weights.append(classifier.engine(stacks[1:4, :, : classifier.card.window].astype(np.float32)))
    np.testing.assert_allclose(*weights, atol=1e-6)
    with pytest.raises(asc.InputError, match="cannot take audio"):
        classifier.predict(np.zeros(100), 16_000)


def test_cross_validation_pools_every_clip_once(tiny_clips, tmp_path):
    clips = tiny_clips.assign(fold=tiny_clips["identifier"].str[-1].astype(int) % 2 + 1)
    run = asc.train(clips, tmp_path, system="gmm-baseline", fold="all")
    assert sorted(run.predictions["filename"]) == sorted(clips["filename"])
    assert [fold.folder.name for fold in run.folds] == ["fold-1", "fold-2"]
    right = sum(fold.scores.accuracy * len(fold.predictions) for fold in run.folds)
    assert run.metrics["accuracy"] == pytest.approx(right / len(clips))


def test_a_final_fit_uses_every_clip_and_claims_no_score(tiny_clips, tmp_path):
    run = asc.train(tiny_clips, tmp_path, system="gmm-baseline", final=True)
    assert run.scores is None and len(asc.load_classifier(tmp_path).trained_on) == len(tiny_clips)
    with pytest.raises(asc.InputError, match="trained on every one"):
        asc.evaluate(tmp_path, tiny_clips)


def test_evaluate_leaves_out_what_the_model_was_trained_on(tiny_run, tiny_clips, tmp_path):
    for number, clip in tiny_clips.iterrows():
        (tmp_path / clip["scene_label"]).mkdir(exist_ok=True)
        shutil.copy(clip["path"], tmp_path / clip["scene_label"] / f"renamed-{number}.wav")
    result = asc.evaluate(tiny_run.model_path, tmp_path)
    assert (len(result.predictions), result.left_out) == (6, 24)
    assert result.scores.log_loss == pytest.approx(tiny_run.scores.log_loss, abs=1e-4)
    assert len(asc.evaluate(tiny_run.folder, tmp_path, include_training=True).predictions) == 30


def test_a_builder_without_a_softmax_is_refused_before_training(tiny_store, tmp_path):
    def logits(input_shape, num_classes):
        from asc_keras.backend import keras

        return keras.Sequential(
            [keras.Input(input_shape), keras.layers.Flatten(), keras.layers.Dense(num_classes)]
        )

    with pytest.raises(asc.InputError, match="softmax"):
        asc.train(tiny_store, tmp_path, system=replace(SMALL, builder=logits))


def test_a_builder_may_leave_out_the_input_layer(tiny_store, tmp_path):
    def plain(input_shape, num_classes):
        from asc_keras.backend import keras

        return keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(num_classes, "softmax")])

    run = asc.train(tiny_store, tmp_path, system=replace(SMALL, builder=plain), epochs=1)
    assert asc.load_classifier(run.model_path).model.output_shape == (None, len(tiny_store.classes))
