"""Scores from an autograder's points, whose full score no export states."""

import math
from collections import Counter
from collections.abc import Sequence

from hf_okt.core.tables.table import Table
from hf_okt.courses.reader_parts.logged_tests import completed, with_results
from hf_okt.courses.reader_parts.results import Result

_LARGEST_BONUS = 1.5
"""Where most totals exceed their tests' sum by more than this factor, they are on another scale."""


def with_points(table: Table, results: Sequence[Result], max_score: float | None, origin: str) -> Table:
    """Add the outcomes and scores of one problem, whose results are in Gradescope's format."""
    results = completed(results)
    if not any(result.tests or result.points for result in results):
        return table.warning(f"{table.name}: no submission has a test or a point, so none has a score.")
    totals = Counter(round(result.full_points, 6) for result in results if result.full_points)
    usual = max(totals, key=lambda total: (totals[total], total), default=None)
    if usual and all(map(_is_sum, results)):  # The flag may be meant for another problem.
        max_score = None
    # An autograder that stops early lists fewer tests, whose sum is not the full score.
    fulls = [max_score or (usual and max(usual, result.full_points)) for result in results]
    on_scale = bool(usual) and not max_score and not _on_another_scale(results)
    scores = [_within(result, full, on_scale) for result, full in zip(results, fulls, strict=True)]
    warnings = []
    if not usual and not any(scores):  # Tests that have a status and no points score by the share that passed.
        scores = [None if result.tests else score for result, score in zip(results, scores, strict=True)]
    listed = [test.outcome for result in results for test in result.tests]
    if listed and all(outcome is None for outcome in listed):
        warnings.append("its tests have neither a status nor a max_score, so they give no outcomes")
    if len(totals) > 1 and not max_score:
        warnings.append(f"the tests' points add up to {_either(totals)}. Less than the usual {usual:g} counts as that")
    kept = [result for score, result in zip(scores, results, strict=True) if _same(score, result.points)]
    if usual and not max_score and (other := sum(not _is_sum(result) for result in kept)):
        warnings.append(
            f"{other:,} of the scores are not the sum of their tests, yet count as out of {usual:g}. Set --max_score"
        )
    if cut := len(results) - len(kept):
        warnings.append(
            f"{cut:,} of the scores are below 0 or above the full score. They go by their tests, cut to that range"
        )
    table = with_results(table.warning(*(f"{table.name}: {warning}." for warning in warnings)), results, origin)
    table = table.having("score", scores, f"{origin} score")
    return table.having("max_score", fulls, "--max_score" if max_score else "the sum of the tests' max_score")


def _either(totals: Counter[float]) -> str:
    return " or ".join(f"{total:g}" for total, _ in totals.most_common(5))


def _same(first: float | None, second: float | None) -> bool:
    return math.isclose(first or 0, second or 0, abs_tol=1e-6)


def _is_sum(result: Result) -> bool:
    return _same(result.points, result.test_points)


def _on_another_scale(results: Sequence[Result]) -> bool:
    above = [(result.points or 0) > _LARGEST_BONUS * result.test_points for result in results if result.test_points > 0]
    return sum(above) > len(above) / 2


def _within(result: Result, full: float | None, on_scale: bool) -> float | None:
    """A total out of range holds a bonus or a penalty, which is not the program's doing."""
    if result.points is None or not full:
        return result.points
    if _same(result.points, full):
        return full
    if result.points < 0 and not on_scale:
        return 0
    if 0 <= result.points <= full or not (on_scale or _is_sum(result)):
        return result.points
    return min(max(result.test_points if result.tests else result.points, 0), full)
