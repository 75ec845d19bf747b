import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.predictions import made_up_predictions
from support.thesis_tables import thesis_table

from asc_keras.errors import InputError
from asc_keras.tables import write_csv
from asc_keras.workflows.compare import compare

CLASSES = ["NA", "007", "café/bar"]
CLEAN = "scene,a,b\nbus,0.5,0.25\npark,0.75,1\n"


def accuracy(table):
    return (table["scene_label"] == table["predicted"]).mean()


def accuracies(source, **options):
    return compare(source, **options).clips.scores["accuracy"].to_dict()


def saved_run(folder, system, *, seed=0, skill=1, settings=None, rows=slice(None)):
    table = made_up_predictions(CLASSES, seed=seed, skill=skill)[rows]
    write_csv(folder / "predictions.csv", table)
    metrics = {"system": system, "seed": seed, "classes": CLASSES, "settings": settings or {}}
    (folder / "metrics.json").write_text(json.dumps(metrics))
    return table


def saved_lines(path, table, columns=("filename", "predicted"), header=False):
    path.parent.mkdir(exist_ok=True, parents=True)
    table.to_csv(path, columns=list(columns), sep="\t", header=header, index=False)
    return path


@pytest.fixture
def outputs(tmp_path):
    """Two systems' predictions, with the reference labels in meta.txt."""
    tables = [made_up_predictions(CLASSES, seed=seed, skill=1) for seed in range(2)]
    saved_lines(tmp_path / "meta.txt", tables[0], ["filename", "scene_label", "identifier"])
    return tables


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffF1 by class\r\n\r\nScene;a;b\r\nbus;0,5;0,25\r\n;;\r\npark;0,75;1\r\n",
        ",a,b\nbus,50%,25 %\npark,75%,100%\nAverage,62.5%,62.5%\nAverage rank,1.5,1.5\n",
        "remark,a,b,scene\nchecked,0.5,0.25,bus\n,0.75,1,park\n",
        "a,b\n0.5,0.25\n0.75,1\n",
        "klasse,a,b\n3,0.5,0.25\n7,0.75,1\n",
        "system,bus,park,mean\na,0.5,0.75,0.625\nb,0.25,1,0.625\n",
        "class,seed,a,b\nbus,1,0.25,0.25\nbus,2,0.75,0.25\npark,1,0.75,1\n",
    ],
)
def test_score_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "f1.csv").write_bytes(text.encode())
    assert compare(tmp_path / "f1.csv").table.to_dict("list") == {"a": [0.5, 0.75], "b": [0.25, 1]}


def test_a_table_in_a_workbook_or_a_dataframe(tmp_path):
    table = thesis_table("4.6")
    table.to_excel(tmp_path / "f1.xlsx")
    for source in (table, table.reset_index(), table.reset_index(drop=True), [str(tmp_path / "f1.xlsx")]):
        assert round(compare(source).to_dict()["friedman"]["f"], 3) == 60.079
    assert compare(1 - table, higher_is_better=False).verdict == compare(table).verdict


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.25", ""), "b for bus is missing"),
        (CLEAN.replace("0.25", "n/a"), "b for bus is 'n/a', not a number"),
        (CLEAN.replace(",b", ",a"), "several columns named a"),
        (CLEAN.replace("scene,a,b", "tram,0.1,0.2"), "no header"),
        (CLEAN.replace("0.25", "25").replace(",1\n", ",90\n"), "mixes scales"),
        ("scene,a\nbus,1\npark,1\n", "it has 2 and 1"),
        ("scene,a,b\n", "no rows"),
    ],
)
def test_bad_score_tables_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "f1.csv").write_text(text)
    with pytest.raises(InputError, match=f"f1.csv.*{cause}"):
        compare(tmp_path / "f1.csv")


def test_bad_arguments(tmp_path):
    for source, options, cause in [
        (thesis_table("4.2"), {"control": "x"}, "'x' is not among the systems: res_k1,"),
        (thesis_table("4.2"), {"alpha": 5}, "between 0 and 1"),
        (tmp_path / "gone", {}, "gone does not exist"),
        (tmp_path, {}, "holds no finished run"),
        ([], {}, "no runs"),
        (3, {}, "received a int"),
    ]:
        with pytest.raises(InputError, match=cause):
            compare(source, **options)


def test_seeds_are_averaged_and_other_settings_told_apart(tmp_path):
    seeds = [saved_run(tmp_path / f"s{seed}", "cnn", seed=seed) for seed in (1, 2)]
    longer = saved_run(tmp_path / "long", "cnn", seed=3, settings={"epochs": 9})
    other = saved_run(tmp_path / "other", "svm", seed=4)
    mean = np.mean(list(map(accuracy, seeds)))
    expected = {"cnn (long)": accuracy(longer), "svm": accuracy(other), "cnn (s1)": mean}
    assert (
        accuracies(tmp_path)
        == accuracies([*sorted(tmp_path.iterdir()), tmp_path / "s1"])
        == pytest.approx(expected)
    )
    named = compare({"x": [SimpleNamespace(folder=tmp_path / "s1"), tmp_path / "s2"], "y": tmp_path / "long"})
    assert named.clips.scores["accuracy"].to_dict() == pytest.approx({"x": mean, "y": accuracy(longer)})
    assert (list(named.table.index), named.clips.recordings) == (sorted(CLASSES), 30)


def test_fold_folders_are_pooled(tmp_path):
    whole = saved_run(tmp_path / "whole", "a")
    saved_run(tmp_path / "fold-1", "b", rows=slice(20))
    saved_run(tmp_path / "fold-2", "b", rows=slice(20, None))
    assert accuracies(tmp_path) == pytest.approx({"a": accuracy(whole), "b": accuracy(whole)})


def test_only_common_clips_are_compared(tmp_path):
    saved_run(tmp_path / "a", "a", rows=slice(80))
    part = saved_run(tmp_path / "b", "b", rows=slice(40))
    comparison = compare(tmp_path)
    assert comparison.clips.scores["accuracy"].tolist() == pytest.approx([accuracy(part)] * 2)
    assert "Only the 40 clips" in str(comparison)
    saved_run(tmp_path / "b", "b", rows=slice(70, None))
    with pytest.raises(InputError, match="different clips: a has 80, b has 50, and only 10"):
        compare(tmp_path)


def test_seeds_may_have_their_own_splits(tmp_path):
    parts = {
        (name, seed): saved_run(tmp_path / f"{name}{seed}", name, seed=seed, skill=skill, rows=rows)
        for name, skill in [("a", 1), ("b", 2)]
        for seed, rows in enumerate([slice(40), slice(30, None)])
    }
    assert accuracies(tmp_path)["b"] == pytest.approx((accuracy(parts["b", 0]) + accuracy(parts["b", 1])) / 2)


def test_damaged_and_disagreeing_runs(tmp_path):
    saved_run(tmp_path / "a", "a")
    write_csv(tmp_path / "b" / "predictions.csv", saved_run(tmp_path / "b", "b").assign(scene_label="NA"))
    with pytest.raises(InputError, match="disagree on the true label of audio/4.wav"):
        compare(tmp_path)
    (tmp_path / "b" / "metrics.json").write_text("{")
    with pytest.raises(InputError, match="metrics.json is damaged"):
        compare(tmp_path)


@pytest.mark.parametrize("pattern", ["{}_{}.txt", "{}_fold{}.txt", "fold{1}/{0}.csv"])
def test_prediction_files_of_folds_are_pooled(tmp_path, outputs, pattern):
    files = [
        saved_lines(tmp_path / "out" / pattern.format(name, fold), table[rows])
        for name, table in zip(["run_40", "run_60"], outputs, strict=True)
        for fold, rows in enumerate([slice(50), slice(50, None)], 1)
    ]
    expected = {"run_40": accuracy(outputs[0]), "run_60": accuracy(outputs[1])}
    assert accuracies(files, reference=tmp_path / "meta.txt") == pytest.approx(expected)


def test_numbered_files_on_the_same_clips_are_systems(tmp_path, outputs):
    first = saved_lines(tmp_path / "run_1.txt", outputs[0])
    renamed = outputs[1][::-1].assign(
        filename=lambda table: table["filename"].str.replace("audio/", "C:\\x\\"),
        scene_label=lambda table: table["predicted"].str.upper(),
    )
    second = saved_lines(tmp_path / "run_2.csv", renamed, ["filename", "scene_label", *CLASSES], header=True)
    expected = pytest.approx({"run_1": accuracy(outputs[0]), "run_2": accuracy(outputs[1])})
    assert accuracies(tmp_path) == accuracies([first, second]) == expected
    assert accuracies([first, tmp_path / "meta.txt", second]) == expected
    assert f"run_1 has an accuracy of {100 * accuracy(outputs[0]):.2f} %" in compare(first).verdict


def test_files_with_both_labels_need_no_reference(tmp_path):
    tables = {name: made_up_predictions(CLASSES, seed=seed).iloc[:, :3] for seed, name in enumerate("ab")}
    for name, table in tables.items():
        write_csv(tmp_path / f"{name}.csv", table)
    assert accuracies(tmp_path) == pytest.approx({name: accuracy(table) for name, table in tables.items()})
    assert "Recordings are unknown" in compare(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.replace("audio/3.wav", "x.wav"), "reference labels lack: x.wav"),
        (lambda table: table.assign(predicted="zoo"), "predicts zoo, but"),
        (
            lambda table: pd.concat([table, table[:1].assign(predicted="zoo")]),
            "several labels to audio/0.wav",
        ),
        (
            lambda table: table.assign(predicted=table["predicted"].mask(table.index == 5)),
            "no predicted label for audio/5",
        ),
    ],
)
def test_bad_prediction_files(tmp_path, outputs, spoil, cause):
    with pytest.raises(InputError, match=f"bad.txt.*{cause}"):
        compare(saved_lines(tmp_path / "bad.txt", spoil(outputs[0])))


def test_labels_first_and_labels_that_the_reference_lacks(tmp_path, outputs):
    table = outputs[0].assign(predicted=["zoo", *outputs[0]["scene_label"][1:].str.normalize("NFD")])
    comparison = compare(saved_lines(tmp_path / "a.txt", table, ["predicted", "filename"]))
    assert comparison.clips.scores["accuracy"]["a"] == pytest.approx(119 / 120)
    assert comparison.notes == ("a predicts labels that no test clip has, which count as wrong: zoo.",)


def test_a_missing_or_doubtful_reference(tmp_path, outputs):
    with pytest.raises(InputError, match="no reference labels"):
        compare(saved_lines(tmp_path / "elsewhere" / "a.txt", outputs[0]))
    saved_lines(tmp_path / "labels.txt", outputs[0])
    with pytest.raises(InputError, match="could be in .*labels.txt, .*meta.txt"):
        compare(saved_lines(tmp_path / "a.txt", outputs[0]))


def test_published_outputs_on_tut_2017(real_data):
    result = compare(real_data / "tut2017-outputs").to_dict()
    assert list(result["scores"]) == ["run_100", "run_200", "run_40", "run_60", "run_stft"]
    assert round(100 * result["scores"]["run_200"]["accuracy"], 2) == 80.13
