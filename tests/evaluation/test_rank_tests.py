import itertools

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.thesis_tables import thesis_table

from asc_keras.evaluation import rank_tests
from asc_keras.evaluation.ranking import rank_systems
from asc_keras.evaluation.verdict import ranking_verdict


def random_table(seed, rows=12, systems=5):
    values = np.random.default_rng(seed).normal(size=(rows, systems)) + 0.6 * np.arange(systems)
    return pd.DataFrame(values, columns=list("abcdefghij"[:systems]))


def verdict(table, **options):
    return " ".join(ranking_verdict(rank_systems(table, **options)))


@pytest.mark.parametrize(
    ("number", "ranks", "f"),
    [
        ("4.4", [5.75, 4.65, 3.95, 5.35, 2.45, 5.75, 6.85, 6.85, 3.40], 3.9745),
        ("4.6", [2.15, 1.35, 2.70, 3.80, 5.65, 5.35], 60.079),
        ("4.7", [2.50, 7.05, 2.25, 7.00, 5.50, 6.45, 1.25, 4.00], 73.713),
    ],
)
def test_ranks_and_f_of_the_thesis(number, ranks, f):
    ranking = rank_systems(thesis_table(number))
    assert ranking.average_ranks.tolist() == pytest.approx(ranks)
    assert ranking.friedman.f == pytest.approx(f, rel=2e-5)


def test_critical_differences_of_the_thesis():
    assert round(rank_tests.nemenyi(thesis_table("4.6")).cd, 3) == 2.384
    ranking = rank_systems(thesis_table("4.7"), control="res_k1", alpha=0.1)
    assert round(ranking.bonferroni_dunn.cd, 3) == 2.684
    assert ranking.better_pairs == [
        ("res_k2_dd_mix", "res_k1"),
        ("res_k1", "res_k2"),
        ("res_k1", "res_k1_dd"),
    ]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [("res_k1_mix", "res_k1", (10, 0, 0, 0.0051, 0.0020)), ("alex_mix", "alex", (3, 2, 5, 0.2845, 0.3281))],
)
def test_wilcoxon_of_the_thesis(a, b, expected):
    test = rank_tests.wilcoxon(thesis_table("4.2")[a], thesis_table("4.2")[b])
    assert (test.wins, test.ties, test.losses, round(test.p_normal, 4), round(test.p, 4)) == expected


def test_identical_columns():
    table = thesis_table("4.4")[["alex_a10", "alex_a12"]]
    test = rank_tests.wilcoxon(*table.to_numpy().T)
    assert (test.ties, test.r_plus, test.r_minus, test.p, test.p_normal) == (10, 27.5, 27.5, 1, 1)
    assert "same score in every row" in verdict(table)


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_agree_with_scipy_and_scikit_posthocs(seed):
    table = random_table(seed)
    ranking = rank_systems(table)
    assert ranking.friedman.chi2 == pytest.approx(stats.friedmanchisquare(*table.to_numpy().T).statistic)
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(table)
    holm = scikit_posthocs.posthoc_wilcoxon(table.melt(), "value", "variable", p_adjust="holm")
    for test in ranking.wilcoxon.itertuples():
        a, b = table[test.a], table[test.b]
        assert test.p == pytest.approx(stats.wilcoxon(a, b, method="exact").pvalue)
        assert test.p_normal == pytest.approx(stats.wilcoxon(a, b, method="approx").pvalue)
        assert test.p_holm == pytest.approx(holm.loc[test.a, test.b])
        apart = {(test.a, test.b), (test.b, test.a)} & set(ranking.better_pairs)
        assert bool(apart) == (nemenyi.loc[test.a, test.b] < 0.05)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=8))
def test_exact_p_with_ties_equals_counting_every_sign(differences):
    ranks = stats.rankdata(np.abs(differences)) * np.sign(differences)
    sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    test = rank_tests.wilcoxon(0.7 + np.array(differences) / 100, [0.7] * len(ranks))
    assert test.p == pytest.approx(np.mean(np.abs(sums) >= abs(ranks.sum())))


def test_long_tables_use_the_normal_approximation():
    a, b = np.random.default_rng(0).normal(size=(2, 1000))
    assert rank_tests.wilcoxon(a, b).p == pytest.approx(stats.wilcoxon(a, b, method="approx").pvalue)


@given(st.lists(st.integers(0, 12), min_size=2, max_size=8), st.integers(1, 13))
def test_groups_join_exactly_the_pairs_within_the_critical_difference(values, cd):
    ranks = pd.Series(values, index=list("abcdefgh"[: len(values)]))
    groups = [set(group) for group in rank_tests.alike_groups(ranks, cd)]
    for a, b in itertools.combinations(ranks.index, 2):
        assert any({a, b} <= group for group in groups) == (abs(ranks[a] - ranks[b]) < cd)
    assert not any(first <= second for first, second in itertools.permutations(groups, 2))


@pytest.mark.parametrize("systems", [2, 3, 6])
def test_column_order_and_units_change_nothing(systems):
    table = random_table(1, systems=systems).round(1)
    assert verdict(table) == verdict(table.iloc[:, ::-1]) == verdict(table * 1e-15)


def test_rows_that_all_rank_alike():
    table = pd.DataFrame([[3, 2, 1]] * 4, columns=list("abc"))
    test = rank_tests.friedman(table)
    assert (test.chi2, test.f, test.p) == (8, np.inf, pytest.approx(6**-3))
    assert "every row ranks them alike" in verdict(table)
    assert "Friedman's test could not have found" in verdict(table[:2])


def test_a_test_without_power_says_so():
    assert "over 36 pairs, the smallest possible p is 0.07" in verdict(thesis_table("4.4"))
    assert "over 28 pairs, the smallest possible p is 0.055" in verdict(thesis_table("4.7"))
    five_rows = verdict(thesis_table("4.2").iloc[:5, :2])
    assert "could not have found a difference" in five_rows and "cannot be told" not in five_rows


def test_verdicts_name_the_winner():
    assert verdict(thesis_table("4.2").iloc[:, :2]).startswith("res_k1_mix is better than res_k1 ")
    assert verdict(thesis_table("4.2").iloc[:, 2:]).startswith("alex and alex_mix cannot be told apart")
    assert "res_a0.4 is better than res_a1, res_a7 and res_a4;" in verdict(thesis_table("4.6"))
