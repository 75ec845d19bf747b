import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from support.predictions import made_up_predictions

from asc_keras.evaluation.clip_tests import clip_tests, mcnemar
from asc_keras.evaluation.verdict import clips_verdict

CLASSES = ["a", "b", "c"]


def answers(**options):
    return made_up_predictions(CLASSES, **options).rename(
        columns={"filename": "clip", "identifier": "recording"}
    )


def test_mcnemar_equals_the_binomial_test():
    test = mcnemar([True] * 12 + [False] * 8, [False] * 9 + [True] * 5 + [False] * 6)
    assert (test.only_a, test.only_b, test.p) == (9, 2, pytest.approx(stats.binomtest(9, 11).pvalue))
    assert mcnemar([True], [True]).p == 1


def test_paired_test_equals_scipys_exact_permutation_of_recordings():
    a, b = answers(clips=36, skill=2.5, seed=1), answers(clips=36, skill=0.7, seed=2)
    guesses = np.concatenate([run["predicted"].map(CLASSES.index) for run in (a, b)]).reshape(18, 4)
    truth = a["scene_label"].map(CLASSES.index).to_numpy()

    def f1(guess):
        return np.mean(
            [2 * sum((guess == c) & (truth == c)) / (sum(guess == c) + sum(truth == c)) for c in range(3)]
        )

    for row, score in zip(
        clip_tests({"a": [a], "b": [b]}).paired.itertuples(),
        [lambda guess: np.mean(guess == truth), f1],
        strict=True,
    ):
        expected = stats.permutation_test(
            (np.arange(9), 9 + np.arange(9)),
            lambda x, y, score=score: (
                score(guesses[x.astype(int)].ravel()) - score(guesses[y.astype(int)].ravel())
            ),
            permutation_type="samples",
        )
        assert row.difference == pytest.approx(expected.statistic)
        assert row.p == pytest.approx(expected.pvalue, abs=0.01)


def test_interval_of_a_difference_equals_scipys_bootstrap():
    a, b = answers(clips=800, seed=1), answers(clips=800, seed=2, skill=1)
    lead = ((a["predicted"] == a["scene_label"]) * 1.0 - (b["predicted"] == b["scene_label"])).groupby(
        a["recording"]
    )
    expected = stats.bootstrap(
        [lead.mean()], np.mean, method="percentile", random_state=0
    ).confidence_interval
    tests = clip_tests({"a": [a], "b": [b]})
    assert tests.paired.loc[0, ["low", "high"]].tolist() == pytest.approx(expected, abs=0.006)
    assert "a is more accurate than b" in clips_verdict(tests, alpha=0.05)[0]


def test_seeds_are_averaged_and_add_no_evidence():
    first, second, other = (answers(seed=seed, skill=1) for seed in range(3))
    tests = clip_tests({"a": [first, second], "b": [other]})
    f1 = np.mean(
        [f1_score(run["scene_label"], run["predicted"], average=None) for run in (first, second)], axis=0
    )
    np.testing.assert_allclose(tests.class_f1["a"], f1)
    assert tests.scores.loc["a", "macro_f1"] == pytest.approx(f1.mean())
    once, thrice = (clip_tests({"a": [first] * times, "b": [other] * times}) for times in (1, 3))
    np.testing.assert_allclose(once.paired.iloc[:, 3:], thrice.paired.iloc[:, 3:], atol=1e-12)
    assert once.mcnemar.equals(thrice.mcnemar)


def test_few_recordings_cannot_decide():
    tests = clip_tests(
        {name: [answers(clips=200, per_recording=50, skill=skill)] for name, skill in [("a", 9), ("b", -9)]}
    )
    assert tests.mcnemar["p"][0] < 1e-50 and tests.paired["p"][0] == pytest.approx(1 / 8, abs=0.01)
    assert "could not have found a difference" in clips_verdict(tests, alpha=0.05)[0]
