"""Experiments. Where a network would train, a stand-in writes a run whose answers are known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score, recall_score
from support.thesis_tables import thesis_table

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.data.splits import folds_of, split_clips
from asc_keras.files import short_digest
from asc_keras.workflows.experiments import protocols, published, thesis, trials
from asc_keras.workflows.experiments.definitions import EXPERIMENTS
from asc_keras.workflows.runs import Run, is_finished


@pytest.fixture
def trained(monkeypatch):
    """The names and splits of the trainings that were asked for."""
    calls = []

    def train(store, folder, *, system, fold, seed, keep_split):
        if not is_finished(folder):
            if system.name == "diverges":
                raise asc.TrainingError("The loss became nan.")
            split = split_clips(store.clips, fold=fold, keep_split=keep_split)
            calls.append((system.name, store.clips.iloc[split.train], store.clips.iloc[split.test]))
            write_run(folder, system, seed, fold, store.clips.iloc[split.test], store.classes)
        return Run(folder)

    monkeypatch.setattr(trials, "train", train)
    return calls


def write_run(folder, system, seed, fold, clips, classes):
    random = np.random.default_rng(int(short_digest([system.settings(), seed]), 16))
    chances = pd.DataFrame(random.dirichlet(np.ones(len(classes)), len(clips)), clips.index, classes)
    table = clips[["filename", "scene_label"]].assign(predicted=chances.idxmax(axis=1))
    folder.mkdir(parents=True)
    table.join(chances).join(clips["identifier"]).to_csv(folder / "predictions.csv", index=False)
    history = pd.DataFrame({"epoch": [1, 2], "test_macro_f1": [0.25 * seed, 0.5]})
    history.to_csv(folder / "history.csv", index=False)
    metrics = {"format_version": 1, "system": system.name, "seed": seed, "fold": fold, "classes": classes}
    metrics |= {"accuracy": 0.5, "notes": [], "clips": {"test": len(clips)}}
    (folder / "metrics.json").write_text(json.dumps(metrics))


def predictions_f1(run):
    return f1_score(run.predictions["scene_label"], run.predictions["predicted"], average=None)


def test_the_thesis_has_23_systems_and_the_quick_setting_keeps_them_apart():
    systems = EXPERIMENTS["thesis"].systems
    for cut in (asc.get_system, asc.quick_system):
        assert len({short_digest(cut(system).settings()) for system in systems}) == 23 + len(thesis.LONG_RUNS)
    assert [system.recipe.epochs for system in EXPERIMENTS["epochs"].systems] == [100, 100]


@pytest.mark.parametrize(
    ("number", "systems"),
    [
        ("4.2", thesis.MIXUP),
        ("4.4", thesis.ALEXNET_SWEEP),
        ("4.6", thesis.RESNET_SWEEP),
        ("4.7", (*thesis.RESNETS[1:], thesis.RESNETS[0])),
    ],
)
def test_published_scores_are_the_thesis_tables(number, systems):
    ours = published.thesis_f1()[list(systems)].drop("average")
    np.testing.assert_array_equal(ours, thesis_table(number))


def test_published_accuracies_give_the_printed_averages_but_for_the_paper_s_two_slips():
    table = published.second_paper_accuracy()
    assert table.loc["average"].round(3).tolist() == [0.741, 0.809, 0.610, 0.748, 0.959, 0.495]
    assert table.drop("average").mean().round(3).tolist() == [0.741, 0.804, 0.610, 0.748, 0.960, 0.514]


def test_experiment_1_sets_its_scores_beside_the_published(trained, tiny_clips, tmp_path):
    found = asc.run_experiment("1", tiny_clips, tmp_path, quick=True, seeds=2)
    expected = np.mean([predictions_f1(run) for run in found.runs["alexnet-mix"]], axis=0)
    table = pd.read_csv(found.folder / "table-4.2.csv", index_col=0)
    np.testing.assert_allclose(table["alexnet-mix"], [*expected, expected.mean(), table.iloc[-1, -1]])
    assert found.tables["table-4.2-summary"]["published F1"].tolist() == [0.68, 0.73, 0.70, 0.68]
    tests = found.tables["table-4.3"].xs("published", level="origin")
    assert tests[["wins", "ties", "losses"]].to_numpy().tolist() == [[10, 0, 0], [3, 2, 5]]
    assert tests["p_normal"].round(4).tolist() == [0.0051, 0.2845]
    files = {path.name for path in found.folder.iterdir()}
    assert {"table-4.3.md", "table-4.3.tex", "figure-4.1a.png", "figure-4.2b.pdf"} <= files
    assert "Quick setting" in found.report_path.read_text()


def test_experiments_share_runs_and_features(trained, tiny_clips, tmp_path):
    third = asc.run_experiment("resnet", tiny_clips, tmp_path)
    second = asc.run_experiment("alpha", tiny_clips, tmp_path)
    assert len(trained) == 8 + 15 - 1
    assert second.runs["resnet-k1-a0.4"][0].folder == third.runs["resnet-k1-mix"][0].folder
    assert len(list((tmp_path / "features").iterdir())) == 1
    assert "Quick" not in third.report_path.read_text()
    ranks = third.tables["table-4.7-summary"]["published rank"]
    assert (ranks["resnet-k1"], ranks["resnet-k2-dd-mix"]) == (4, 1.25)
    assert second.tables["table-4.5-published"].loc["alexnet-a0.1", "alexnet-a4"].startswith("8/1/1, 0.01")


def test_experiment_4_averages_curves_over_seeds(trained, tiny_clips, tmp_path):
    found = asc.run_experiment("epochs", tiny_clips, tmp_path, seeds=[1, 2])
    assert found.tables["f1-by-epoch"]["alexnet-a4-long"].tolist() == [0.375, 0.5]


def test_second_paper_keeps_the_evaluation_set_out_of_development(trained, tiny_clips, tmp_path):
    place = tiny_clips["identifier"].str[-1].astype(int)
    clips = tiny_clips.assign(fold=place % 2 + 1, split=np.where(place == 4, "test", "train"))
    found = asc.run_experiment("second-paper", clips, tmp_path, fold=2)
    held = set(clips["filename"][place == 4])
    assert [name for name, _, test in trained if set(test["filename"]) == held] == ["svm-hmm", "small-cnn"]
    assert not any(held & set(train["filename"]) for _, train, _ in trained)
    leaks = [name for name, train, test in trained if set(train["identifier"]) & set(test["identifier"])]
    assert sorted(leaks) == ["small-cnn", "svm-hmm"]
    rows = found.repeats["evaluation"]["svm-hmm"][0].predictions
    recalls = recall_score(rows["scene_label"], rows["predicted"], average=None)
    np.testing.assert_allclose(found.tables["table-1"]["svm-hmm, evaluation"], [*recalls, recalls.mean()])
    shuffled, whole = found.repeats["shuffled"]["small-cnn"][0], found.runs["small-cnn"][0]
    inflation = shuffled.scores.accuracy - whole.scores.accuracy
    assert found.tables["inflation"].loc["small-cnn", "inflation"] == pytest.approx(inflation)


def test_a_named_evaluation_set_gains_the_development_folds(monkeypatch):
    development = pd.DataFrame({"filename": ["b", "a"], "fold": [2, 1]})
    monkeypatch.setattr(protocols, "load_clips", lambda name, copy: {"tut2017": development}[name])
    clips = pd.DataFrame({"filename": ["a", "b", "c"], "split": ["train", "train", "test"]})
    clips = protocols.with_development_folds(clips.assign(dataset="tut2017-evaluation"))
    assert clips["fold"].tolist() == [1, 2, -1]
    assert folds_of(protocols.arranged(clips, protocols.DEVELOPMENT)) == [1, 2]


def many_clips(**columns):
    rows = np.arange(3000)
    table = {"filename": rows.astype(str), "scene_label": (rows % 3).astype(str), "identifier": rows // 25}
    return pd.DataFrame(table).astype(str).assign(**columns)


@pytest.mark.parametrize("given", [{}, {"split": np.repeat(["train", "test", "unused"], 1000)}])
def test_shuffling_keeps_each_part_s_size_and_balance(given):
    clips = many_clips(**given)
    before, after = split_clips(clips), split_clips(protocols.arranged(clips, "shuffled"), keep_split=True)
    assert set(before.train) | set(before.test) == set(after.train) | set(after.test)
    assert sorted(clips["scene_label"][before.test]) == sorted(clips["scene_label"][after.test])
    assert set(clips["identifier"][after.test]) <= set(clips["identifier"][after.train])


def test_the_quick_setting_thins_a_large_data_set_within_its_split():
    clips = many_clips(split=np.repeat(["train", "test", "unused"], 1000))
    split = split_clips(protocols.arranged(clips, "given", most=300))
    assert len(split.train) + len(split.test) == 300
    assert split.train.max() < 1000 <= split.test.min() <= split.test.max() < 2000


def test_builders_of_one_name_never_share_a_run(trained, tiny_store, tmp_path):
    default = asc.get_system("default")
    systems = [replace(default, name=name, builder=lambda shape, classes: None) for name in ("a", "../b")]
    found = asc.run_experiment(systems, tiny_store, tmp_path)
    assert len(trained) == 2
    assert found.runs["../b"][0].folder.parent.parent == tmp_path / "runs"


def test_a_failed_training_does_not_hold_up_the_others(trained, tiny_store, tmp_path, messages):
    systems = [asc.get_system("default").with_recipe("diverges", learning_rate=9), "default", "robust"]
    with pytest.raises(asc.TrainingError, match=r"1 of 3 trainings failed.*diverges.*nan"):
        asc.run_experiment(systems, tiny_store, tmp_path)
    assert [name for name, _, _ in trained] == ["default", "robust"]
    assert "[2/3] default-seed0, fold-1: accuracy 50.0%. About 00:0" in messages.text


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        ("mixing", {}, "no experiment 'mixing'"),
        (["default"], {}, "two systems or more"),
        (["default", "default"], {}, "Several systems are named"),
        (["default", "robust"], {"control": "alexnet"}, "not among the systems"),
        ("mixup", {"seeds": 0}, "number of seeds"),
        ("mixup", {"fold": 9}, "no fold 9"),
        ("alpha", {}, "files that no experiment wrote"),
    ],
)
def test_mistakes_are_refused_before_any_work(experiment, options, message, tiny_clips, tmp_path):
    (tmp_path / "alpha").mkdir()
    (tmp_path / "alpha" / "report.html").write_text("mine")
    with pytest.raises(asc.InputError, match=message):
        asc.run_experiment(experiment, tiny_clips, tmp_path, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["alpha"]


def test_real_trainings_resume_and_a_fold_serves_the_cross_validation(tiny_clips, tmp_path, messages):
    clips = tiny_clips.assign(fold=tiny_clips["identifier"].str[-1].astype(int) % 2 + 1)
    systems = [asc.get_system("gmm-baseline").with_recipe(f"gmm-{n}", components=n) for n in (1, 2)]
    first = asc.run_experiment(systems, clips, tmp_path).runs["gmm-2"][0]
    written = first.model_path.stat().st_mtime_ns
    pooled = asc.run_experiment(systems, clips, tmp_path, fold="all").runs["gmm-2"][0]
    assert "2 of 4 trainings are finished already" in messages.text
    assert pooled.folds[0].model_path.stat().st_mtime_ns == written
    assert sorted(pooled.predictions["filename"]) == sorted(clips["filename"])
    with pytest.raises(asc.InputError, match="labels' digest"):
        asc.run_experiment(systems, clips.replace({"scene_label": {"bus": "coach"}}), tmp_path)


def test_command_line(trained, tiny_store, tmp_path):
    arguments = ["experiment", "default,robust", str(tiny_store.folder), "--out", str(tmp_path), "--quick"]
    result = CliRunner().invoke(main, [*arguments, "--seeds", "2"])
    assert result.exit_code == 0, result.output
    assert len(trained) == 4
    assert f"Report: {next(tmp_path.glob('systems-quick-*'))}/report.html" in result.stdout
    assert "second-paper" in CliRunner().invoke(main, ["experiments"]).stdout
