"""Courses change: a statement is reworded, or a test is added. A problem keeps its id, and is read as it last was."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from hf_okt.core.errors import listing
from hf_okt.core.tables.table import Table
from hf_okt.courses.course import Problem, TestCase, share_passed
from hf_okt.courses.reader_parts.outcomes import parse_outcomes
from hf_okt.courses.reader_parts.problems import FIELD_PARSERS

Moment = tuple[float, float]
"""When a row's term began, and the row's own time."""
_UNDATED = (math.inf, -math.inf)


class _Description(NamedTuple):
    moment: Moment
    value: Any
    table: int
    position: int


class Versions:
    """Finds the problems that changed from one term to the next, or at one time. Other disagreements stay errors.

    `tables` are all that describe problems, without what later rows replaced. The first is that of the submissions.
    """

    def __init__(self, rows: Table, times: Sequence[Any], timed: bool, tables: Sequence[Table]) -> None:
        """`rows` are the submissions, and `times` theirs. Unless these are `timed`, only terms have an order."""
        self._rows, self._timed, self.tables = rows, timed, list(tables)
        self._starts: dict[str | None, float] = {}
        for term, time in zip(rows.ids("term"), times, strict=True):
            self._starts[term] = min(time, self._starts.get(term, math.inf))
        self._times = dict(zip(rows.row_numbers, times, strict=True))
        self._changed: set[str] = set()
        self._tests = self._keep_the_latest("test_cases")
        for column in FIELD_PARSERS.keys() - {"test_cases", "concepts"}:
            self._keep_the_latest(column)

    def with_latest_tests(self, problems: dict[str, Problem]) -> tuple[Table, list[float | None]]:
        """The submissions, with outcomes of the latest tests alone, and each changed row's share of all that it ran."""
        rows = self._rows
        ids, given = list(map(str, rows.ids("problem"))), rows.parse("tests", parse_outcomes)
        moments = self._moments(rows, is_submissions=True)
        latest: dict[str, tuple[Moment, Any]] = {}
        for problem, moment, outcomes in zip(ids, moments, given, strict=True):
            if outcomes and (problem not in latest or moment >= latest[problem][0]):
                latest[problem] = moment, outcomes
        cells: list[Any] = rows.cells("tests")
        shares: list[float | None] = [None] * len(rows)
        for position, (problem, moment, outcomes) in enumerate(zip(ids, moments, given, strict=True)):
            if not outcomes:
                continue
            now = problems[problem].tests
            if (then := self._tests_at(problem, moment) or now) != now:
                kept = _carried_over(outcomes, then, now)
            elif moment[0] < latest[problem][0][0]:  # An earlier term's tests need not be described at all.
                kept = _fitted(outcomes, now, latest[problem][1])
            else:
                continue
            if kept is not outcomes:
                self._changed.add(problem)
                share = share_passed(list(outcomes.values()) if isinstance(outcomes, dict) else outcomes)
                cells[position], shares[position] = kept or None, None if math.isnan(share) else share
        return rows.having("tests", cells) if "tests" in rows.found else rows, shares

    def warnings(self) -> list[str]:
        if not self._changed:
            return []
        return [
            f"The problems {listing(sorted(self._changed))} have changed, and are read as they last were. Earlier "
            "submissions keep their scores, and their outcomes on the tests that stayed the same. If a problem became "
            "another one, give that its own id."
        ]

    def _moments(self, table: Table, is_submissions: bool) -> list[Moment]:
        moments = []
        for number, term in zip(table.row_numbers, table.ids("term"), strict=True):
            time = self._times.get(number) if is_submissions else None
            if time is None and term is None:
                moments.append(_UNDATED)
            else:
                moments.append((self._starts.get(term, math.inf), time if self._timed and time else -math.inf))
        return moments

    def _keep_the_latest(self, column: str) -> dict[str, list[_Description]]:
        """Blank the cells that a later row replaces. Returns each changed problem's descriptions, in order."""
        found: dict[str, list[_Description]] = defaultdict(list)
        for number, table in enumerate(self.tables):
            if column in table.found:
                values, moments = table.parse(column, FIELD_PARSERS[column]), self._moments(table, number == 0)
                for position, (problem, value) in enumerate(zip(table.ids("problem"), values, strict=True)):
                    if problem and value and moments[position] != _UNDATED:
                        found[problem].append(_Description(moments[position], value, number, position))
        ordered = {problem: sorted(own, key=lambda each: each.moment) for problem, own in found.items()}
        changed = {problem: own for problem, own in ordered.items() if _follow_each_other(own)}
        self._changed.update(changed)
        old = {(each.table, each.position) for own in changed.values() for each in own if each.value != own[-1].value}
        for number in {number for number, _ in old}:
            cells = enumerate(self.tables[number].cells(column))
            kept = [None if (number, position) in old else cell for position, cell in cells]
            self.tables[number] = self.tables[number].having(column, kept)
        return {problem: list(_first_of_each_run(own)) for problem, own in changed.items()}

    def _tests_at(self, problem: str, moment: Moment) -> tuple[TestCase, ...] | None:
        """As last described by then in that term, else as first described in it, else as in the term before."""
        if not (described := self._tests.get(problem)):
            return None
        of_term = [each for each in described if each.moment[0] == moment[0]] or described
        return of_term[max(0, bisect_right(of_term, moment, key=lambda each: each.moment) - 1)].value


def _first_of_each_run(descriptions: Sequence[_Description]) -> Iterator[_Description]:
    """Every row may repeat its problem. Only a new term or a new value says something."""
    return (next(run) for _, run in groupby(descriptions, lambda each: (each.moment[0], each.value)))


def _follow_each_other(descriptions: Sequence[_Description]) -> bool:
    """Whether there are several versions, none of them at the same moment as another, and none back within a term."""
    changes = [(before, after) for before, after in pairwise(descriptions) if before.value != after.value]
    if not changes or any(before.moment == after.moment for before, after in changes):
        return False
    for _, of_term in groupby(descriptions, lambda each: each.moment[0]):
        runs = [repr(value) for value, _ in groupby(each.value for each in of_term)]
        if len(runs) > len(set(runs)):
            return False
    return True


def _carried_over(outcomes: Any, then: Sequence[TestCase], now: Sequence[TestCase]) -> Any:
    """By the names that tests have `now`. Outcomes that fit neither version are left for the reader to refuse."""
    names = [test.name for test in then]
    if not (outcomes.keys() <= set(names) if isinstance(outcomes, dict) else len(outcomes) == len(names)):
        return outcomes
    by_name = outcomes if isinstance(outcomes, dict) else dict(zip(names, outcomes, strict=True))
    by_content = {_content(test): by_name.get(test.name) for test in then}
    return {test.name: by_name.get(test.name) if test in then else by_content.get(_content(test)) for test in now}


def _content(test: TestCase) -> tuple[str | None, ...]:
    """A test that was only renamed, or renumbered, is the same one."""
    return (test.name,) if test.input is None and test.expected is None else (test.input, test.expected)


def _fitted(outcomes: Any, now: Sequence[TestCase], latest: Any) -> Any:
    """Of tests that are not described, a name tells which stayed. Positions in a list of another length do not."""
    if isinstance(outcomes, list):
        return outcomes if len(outcomes) == len(now or latest) else None
    names = {test.name for test in now}
    return outcomes if not now or outcomes.keys() <= names else {n: v for n, v in outcomes.items() if n in names}
