"""What the tests conclude, in plain words."""

import math
from collections.abc import Iterable

from asc_keras.evaluation.clip_tests import ClipTests
from asc_keras.evaluation.rank_tests import best_first, smallest_sign_p
from asc_keras.evaluation.ranking import Ranking


def ranking_verdict(ranking: Ranking) -> list[str]:
    if ranking.is_pair:
        return [_two_systems(ranking)]
    return [_friedman(ranking), *(_post_hoc(ranking) if ranking.rejects else []), _pairwise(ranking)]


def _p(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.4f}"


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _powerless(test: str, smallest_p: float, alpha: float, cause: str) -> str:
    return (
        f"{test} could not have found a difference at alpha {alpha:g}: with {cause}, "
        f"the smallest possible p is {smallest_p:.2g}."
    )


def _two_systems(ranking: Ranking) -> str:
    test = ranking.wilcoxon.iloc[0]
    a, b, wins, losses = test[["a", "b", "wins", "losses"]]
    if (test["r_minus"], a) > (test["r_plus"], b):
        a, b, wins, losses = b, a, losses, wins
    evidence = f"wins {wins}, ties {test['ties']}, losses {losses}; exact Wilcoxon {_p(test['p'])}"
    if ranking.rejects:
        return f"{a} is better than {b} at alpha {ranking.alpha:g} ({evidence})."
    if not wins + losses:
        return f"{a} and {b} have the same score in every row, which leaves Wilcoxon's test nothing to judge."
    if ranking.smallest_p > ranking.alpha:
        cause = f"scores that differ in only {wins + losses} of {len(ranking.ranks)} rows"
        return f"{a} against {b}: {evidence}. " + _powerless(
            "The test", ranking.smallest_p, ranking.alpha, cause
        )
    return f"{a} and {b} cannot be told apart at alpha {ranking.alpha:g} ({evidence})."


def _friedman(ranking: Ranking) -> str:
    (rows, systems), test, alpha = ranking.ranks.shape, ranking.friedman, ranking.alpha
    if ranking.smallest_p > alpha:
        return _powerless("Friedman's test", ranking.smallest_p, alpha, f"{rows} rows and {systems} systems")
    statistic = "every row ranks them alike" if math.isinf(test.f) else f"Iman-Davenport F = {test.f:.2f}"
    evidence = f"at alpha {alpha:g} (Friedman's test over {rows} rows: {statistic}, {_p(test.p)})"
    if ranking.rejects:
        return f"The {systems} systems are not all equally good {evidence}."
    return f"The {systems} systems cannot be told apart {evidence}, so no post-hoc test applies."


def _post_hoc(ranking: Ranking) -> list[str]:
    ordered, control, pairs = best_first(ranking.average_ranks), ranking.control, ranking.better_pairs
    name = "Nemenyi's test" if control is None else f"The Bonferroni-Dunn test against {control}"
    test = f"{name} (critical difference {ranking.post_hoc.cd:.2f})"
    lines = [f"Best average rank: {_listed(ordered.index[ordered == ordered.min()])} ({ordered.min():.2f})."]
    if ranking.post_hoc.cd > len(ordered) - 1:
        return [*lines, f"{test} could not have told any pair apart: ranks cannot differ by that much."]
    if not pairs:
        return [*lines, f"{test} cannot say which systems differ."]
    worse = {better: [b for a, b in pairs if a == better] for better, _ in pairs}
    found = "; ".join(f"{better} is better than {_listed(names)}" for better, names in worse.items())
    lines.append(f"{test}: {found}.")
    if ranking.groups and control is None:
        lines.append(f"It cannot tell apart: {'; '.join(map(_listed, ranking.groups))}.")
    elif ranking.groups:
        lines.append(
            f"It cannot tell {control} from {_listed(n for n in ranking.groups[0] if n != control)}."
        )
    return lines


def _pairwise(ranking: Ranking) -> str:
    rows, pairs, alpha = len(ranking.ranks), len(ranking.wilcoxon), ranking.alpha
    smallest_p = min(1, smallest_sign_p(rows) * pairs)
    if smallest_p > alpha:
        cause = f"{rows} rows and Holm's correction over {pairs} pairs"
        return _powerless("The pairwise Wilcoxon tests", smallest_p, alpha, cause)
    found = (ranking.wilcoxon["p_holm"] <= alpha).sum()
    return (
        "As a second opinion, pairwise Wilcoxon tests with Holm's correction tell "
        f"{found or 'none'} of the {pairs} pairs apart."
    )


def clips_verdict(tests: ClipTests, *, alpha: float) -> list[str]:
    """Whether the most accurate system stays ahead when whole recordings are resampled."""
    accuracy = tests.scores["accuracy"].sort_index()
    best = str(accuracy.idxmax())
    if len(accuracy) == 1:
        return [
            f"{best} has an accuracy of {100 * accuracy[best]:.2f} %. There is no other system to compare."
        ]
    leaders = _listed(accuracy.index[accuracy == accuracy[best]])
    opening = f"Highest accuracy: {leaders} ({100 * accuracy[best]:.2f} %)."
    if tests.smallest_p > alpha:
        cause = f"{tests.recordings} recordings and {len(accuracy)} systems"
        return [f"{opening} {_powerless('The paired test', tests.smallest_p, alpha, cause)}"]
    pairs = tests.paired[tests.paired["measure"] == "accuracy"]
    p = {b if a == best else a: p for a, b, p in pairs[["a", "b", "p_holm"]].to_numpy() if best in (a, b)}
    others = accuracy.drop(best).sort_values(ascending=False, kind="stable").index
    behind, level = (
        [f"{name} ({_p(p[name])})" for name in others if (p[name] <= alpha) == apart]
        for apart in (True, False)
    )
    findings = [f"is more accurate than {_listed(behind)}"] if behind else []
    findings += [f"cannot be told from {_listed(level)}"] if level else []
    correction = " with Holm's correction" if len(pairs) > 1 else ""
    test = f"By a paired test over the {tests.recordings:,} whole recordings{correction}"
    return [f"{opening} {test}, {best} {', and '.join(findings)}."]
