import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support.predictions import made_up_predictions

from asc_keras.errors import InputError
from asc_keras.evaluation import counts, resampling
from asc_keras.evaluation.predictions import label_codes
from asc_keras.evaluation.scores import macro_f1, score_predictions

CLASSES = ["bus", "café/bar", "NA", "1"]


def two_class_table(reference, first_probability):
    chance = np.array(first_probability, dtype=float)
    return pd.DataFrame(
        {
            "filename": [f"{number}.wav" for number in range(len(chance))],
            "scene_label": list(reference),
            "predicted": np.where(chance >= 0.5, "a", "b"),
            "a": chance,
            "b": 1 - chance,
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_scikit_learns(seed):
    table = made_up_predictions(CLASSES, clips=101, skill=1, seed=seed)
    reference, estimate = table["scene_label"], table["predicted"]
    scores = score_predictions(table, CLASSES)
    expected = metrics.precision_recall_fscore_support(reference, estimate, labels=CLASSES)
    np.testing.assert_allclose(scores.per_class[["precision", "recall", "f1", "support"]].T, expected)
    np.testing.assert_array_equal(
        scores.confusion, metrics.confusion_matrix(reference, estimate, labels=CLASSES)
    )
    assert scores.accuracy == scores["accuracy"] == pytest.approx(metrics.accuracy_score(reference, estimate))
    assert scores.error_rate == pytest.approx(1 - scores.accuracy)
    assert scores.log_loss == pytest.approx(metrics.log_loss(reference, table[sorted(CLASSES)]))
    for name, row in scores.per_class.iterrows():
        assert row["specificity"] == pytest.approx(metrics.recall_score(reference != name, estimate != name))
        assert row["accuracy"] == pytest.approx(metrics.accuracy_score(reference == name, estimate == name))
        assert row["auc"] == pytest.approx(metrics.roc_auc_score(reference == name, table[name]))


def test_auc_counts_tied_probabilities_as_half():
    table = made_up_predictions(CLASSES, skill=1).round(1)
    expected = [metrics.roc_auc_score(table["scene_label"] == name, table[name]) for name in CLASSES]
    np.testing.assert_allclose(score_predictions(table, CLASSES).per_class["auc"], expected)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1, max_size=30))
def test_macro_f1_equals_scikit_learns(pairs):
    reference, estimate = zip(*pairs, strict=True)
    assert macro_f1(reference, estimate) == pytest.approx(
        metrics.f1_score(reference, estimate, average="macro")
    )


def test_classes_that_only_one_side_has():
    table = two_class_table(["a", "a", "new", "a"], [0.9, 0.8, 0.7, 0.2]).assign(unused=0.0)
    scores = score_predictions(table, ["a", "b", "unused"])
    expected = metrics.precision_recall_fscore_support(
        table["scene_label"], table["predicted"], average="macro", zero_division=0
    )
    assert (scores.macro_precision, scores.macro_recall, scores.macro_f1) == pytest.approx(expected[:3])
    saved = json.loads(json.dumps(scores.to_dict(), allow_nan=False))
    assert saved["labels"] == ["a", "b", "unused", "new"]
    assert saved["confusion_matrix"] == [[2, 1, 0, 0], [0] * 4, [0] * 4, [1, 0, 0, 0]]
    assert saved["per_class"]["unused"]["f1"] is saved["per_class"]["new"]["auc"] is None
    assert saved["log_loss"] == pytest.approx(-np.log([0.9, 0.8, 1e-15, 0.2]).mean())


def test_calibration_error_by_hand():
    scores = score_predictions(two_class_table("aabab", [1.0, 0.95, 0.95, 0.6, 0.45]), ["a", "b"])
    assert scores.reliability["clips"].tolist() == [2, 3]
    assert scores.calibration_error == pytest.approx((abs(2 - 2.9) + abs(2 - 1.15)) / 5)


def test_classes_named_like_columns_are_taken_by_position():
    table = made_up_predictions(["a", "b", "c"]).drop(columns="identifier")
    names = {"a": "identifier", "b": "source_label", "c": "predicted"}
    renamed = table.replace(names).rename(columns=names | {"c": "p(predicted)"})
    scores = score_predictions(renamed, list(names.values()))
    assert scores.log_loss == score_predictions(table, list(names)).log_loss
    assert (scores.recordings, scores.by_device) == (len(table), None)


def test_scores_by_device():
    table = two_class_table("abab", [0.9, 0.1, 0.9, 0.9]).assign(source_label=["x", "x", None, None])
    assert score_predictions(table, ["a", "b"])["by_device"] == {
        "unknown": {"accuracy": 0.5, "macro_f1": pytest.approx(1 / 3), "support": 2},
        "x": {"accuracy": 1, "macro_f1": 1, "support": 2},
    }


@pytest.mark.parametrize("recordings", [400, 3 * resampling.MOST_BLOCKS])
def test_copies_of_a_recording_do_not_narrow_the_interval(recordings):
    table = made_up_predictions(CLASSES, clips=recordings, per_recording=1, skill=1)
    copies = pd.concat([table] * 5).sample(frac=1, random_state=0)
    scores = score_predictions(copies.assign(filename=range(len(copies))), CLASSES)
    margin = 1.96 * np.sqrt(scores.accuracy * scores.error_rate / recordings)
    expected = (scores.accuracy - margin, scores.accuracy + margin)
    assert scores.accuracy_interval == pytest.approx(expected, abs=0.12 * margin)
    assert scores.macro_f1_interval == pytest.approx(score_predictions(table, CLASSES).macro_f1_interval)


def test_a_few_lucky_recordings_leave_doubt():
    table = two_class_table("abab", [1, 0, 1, 0])
    assert score_predictions(table, ["a", "b"]).accuracy_interval == pytest.approx((0.025**0.25, 1))
    assert score_predictions(table.assign(identifier="one"), ["a", "b"]).accuracy_interval == (0, 1)


def test_scores_show_themselves_with_labels_as_text():
    scores = score_predictions(two_class_table(["a", "<b>"], [1, 1]), ["a", "b"])
    assert "Accuracy           50.0 % (95 % interval 0.0 to 100.0)" in str(scores)
    assert "&lt;b&gt;" in scores._repr_html_() and "<b>" not in scores._repr_html_()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.iloc[:0], "no clips"),
        (lambda table: table.iloc[:, :4], "each of the 2 classes"),
        (lambda table: table.assign(a=np.nan), "finite probability"),
        (lambda table: table.assign(scene_label=None), "row without"),
    ],
)
def test_bad_tables_are_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        score_predictions(spoil(two_class_table("ab", [1, 0])), ["a", "b"])


def test_intervals_cover_the_true_scores_with_few_recordings_a_class():
    classes = [str(number) for number in range(40)]
    world = made_up_predictions(classes, clips=40_000, skill=2.8)
    _, reference, estimate = label_codes(world, classes)
    tally = counts.count_by_group(
        reference, estimate, np.arange(40_000) // 4, num_groups=10_000, num_classes=40
    )
    truth, random, covered = counts.headline(resampling.total(tally)), np.random.default_rng(0), []
    for seed in range(100):
        test = tally[random.choice(10_000, 160, replace=False)]
        observed, resampled = counts.headline(resampling.total(test)), resampling.bootstrap(test, seed=seed)
        low, high = resampling.score_interval(observed, resampled, recordings=160, alpha=0.05).T
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.045)
