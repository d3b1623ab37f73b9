"""What autograders report of a submission: a list of tests with points, and a total."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.table import Table


class Result(NamedTuple):
    outcomes: dict[str, int | None] | None = None
    points: float | None = None
    test_points: float = 0
    """The sum over the tests. An autograder may state a total that differs from it."""
    full_points: float = 0


def read_result(report: object, points_key: str, full_key: str) -> Result:
    """A test passes if its `status` says so, else if it has all its points. One with neither was not run."""
    tests = as_list(as_object(report).get("tests"))
    outcomes: dict[str, int | None] = {}
    names: Counter[str] = Counter()
    earned = possible = 0.0
    for position, test in enumerate(map(as_object, tests), 1):
        name = cells.text(test.get("name") or test.get("number") or "") or str(position)
        names[name] += 1
        points, full = (cells.number(test.get(key), {"."}) for key in (points_key, full_key))
        outcome = cells.verdict(test.get("status"))
        if outcome is None and points is not None and full:
            outcome = int(points >= full or math.isclose(points, full))
        outcomes[name if names[name] == 1 else f"{name} ({names[name]})"] = outcome
        earned, possible = earned + (points or 0), possible + (full or 0)
    total = cells.number(as_object(report).get("score"), {"."})
    return Result(outcomes or None, earned if total is None and (earned or possible) else total, earned, possible)


def as_object(value: object) -> dict[str, Any]:
    if cells.is_absent(value):
        return {}
    if not isinstance(value, dict):
        raise CellError(f"{shown(value)} stands where an object belongs. Export it again.")
    return value


def as_list(value: object) -> list[Any]:
    if cells.is_absent(value):
        return []
    if not isinstance(value, list):
        raise CellError(f"{shown(value)} stands where a list belongs. Export it again.")
    return value


def with_points(table: Table, results: Sequence[Result], max_score: float | None, origin: str) -> Table:
    """Add the outcomes and scores of one problem, whose results are in Gradescope's format."""
    if not any(result.outcomes or result.points for result in results):
        return table.warning(f"{table.name}: no submission has a test or a point, so none has a score.")
    totals = Counter(round(result.full_points, 6) for result in results if result.full_points)
    usual = max(totals, key=lambda total: (totals[total], total), default=None)
    if usual and all(map(_is_sum, results)):  # The flag may be meant for another problem.
        max_score = None
    # An autograder that stops early lists fewer tests, whose sum is not the full score.
    fulls = [max_score or (usual and max(usual, result.full_points)) for result in results]
    scores = [_within(result, full) for result, full in zip(results, fulls, strict=True)]
    warnings = []
    if not usual and not any(scores):  # Tests that have a status and no points score by the share that passed.
        scores = [None if result.outcomes else score for result, score in zip(results, scores, strict=True)]
    listed = [outcome for result in results for outcome in (result.outcomes or {}).values()]
    if listed and all(outcome is None for outcome in listed):
        warnings.append("its tests have neither a status nor a max_score, so they give no outcomes")
    if len(totals) > 1 and not max_score:
        warnings.append(f"the tests' points add up to {_either(totals)}. Less than the usual {usual:g} counts as that")
    if usual and not max_score and (other := sum(not _is_sum(result) for result in results)):
        warnings.append(
            f"{other:,} of the scores are not the sum of their tests, yet count as out of {usual:g}. Set --max_score"
        )
    if cut := sum(not _same(score, result.points) for score, result in zip(scores, results, strict=True)):
        warnings.append(f"{cut:,} of the scores are below 0 or above the full score, and were cut to that range")
    table = table.warning(*(f"{table.name}: {warning}." for warning in warnings))
    table = table.having("tests", [result.outcomes for result in results], f"{origin} tests")
    table = table.having("score", scores, f"{origin} score")
    return table.having("max_score", fulls, "--max_score" if max_score else "the sum of the tests' max_score")


def _either(totals: Counter[float]) -> str:
    return " or ".join(f"{total:g}" for total, _ in totals.most_common(5))


def _same(first: float | None, second: float | None) -> bool:
    return math.isclose(first or 0, second or 0, abs_tol=1e-6)


def _is_sum(result: Result) -> bool:
    return _same(result.points, result.test_points)


def _within(result: Result, full: float | None) -> float | None:
    """Extra credit and penalties show in the tests' sum. Any other score out of range points to another scale."""
    if result.points is None or not full:
        return result.points
    if _same(result.points, full):
        return full
    return min(max(result.points, 0), full) if _is_sum(result) else result.points
