"""Students by problems: what was forecast, what happened, who is at risk and who has gone quiet."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from hf_okt.core.data.splits import shuffled
from hf_okt.courses.as_of import time_text
from hf_okt.courses.history import Submission, submissions_of
from hf_okt.okt.inference.answers import outcomes_by_query, shown_outcomes
from hf_okt.okt.inference.class_forecast import ClassForecast, first_tries, reached


class Mark(NamedTuple):
    sign: str
    words: str


AT_ONCE, IN_THE_END = Mark("●", "full marks at the first try"), Mark("◐", "full marks on some tries")
UNSOLVED, UNSCORED = Mark("✕", "tried, no full marks"), Mark("?", "submitted, no result recorded")


@dataclass
class Cell:
    """One student on one problem. The forecast is of the first try; on a coming problem, of the next."""

    chance: float | None = None
    test_chances: dict[str, float] = field(default_factory=dict)
    first_try: list[Submission] = field(default_factory=list)
    """More than one submission only where they tie."""
    known: list[Submission] = field(default_factory=list)
    later: list[Submission] = field(default_factory=list)
    """Submitted after the cutoff: shown, and used for nothing."""

    @property
    def first_score(self) -> float | None:
        scores = [submission.score for submission in self.first_try if submission.score is not None]
        return fmean(scores) if scores else None

    @property
    def weakest_test(self) -> str | None:
        return min(self.test_chances, key=self.test_chances.__getitem__, default=None)

    @property
    def solved(self) -> bool:
        return any(submission.score == 1 for submission in self.known)

    @property
    def mark(self) -> Mark | None:
        scores = {submission.score for submission in (*self.known, *self.later)}
        if 1 in scores:
            return AT_ONCE if self.first_score == 1 else IN_THE_END
        return UNSOLVED if scores - {None} else UNSCORED if scores else None


@dataclass
class Student:
    name: str
    number: int
    """The position among the students in alphabetical order, by which the page links to them."""
    trained_on: bool
    cells: dict[str, Cell]
    last_seen: str | None
    """None where the data does not say which submission was the last."""
    chance: float | None = None
    """The mean chance of full marks on the coming problems, where one that is solved already counts as certain."""
    quiet: bool = False

    @property
    def tried(self) -> int:
        return sum(bool(cell.known) for cell in self.cells.values())

    @property
    def solved(self) -> int:
        return sum(cell.solved for cell in self.cells.values())


class Classroom:
    def __init__(self, forecast: ClassForecast, quiet_after: int, seed: int) -> None:
        self.forecast, self.coming = forecast, forecast.coming
        timed = forecast.setting.course.timed
        self.past = [name for name in _in_order(forecast.known, timed) if name not in self.coming]
        self.problems = [*self.past, *self.coming]
        cells = self._cells()
        self.has_forecasts = not self.outcomes.empty

        dated, ordered = forecast.setting.course.has_clock, timed or not _has_several_scopes(forecast.known)
        last = forecast.known.sort_values("time", kind="stable").drop_duplicates("student", keep="last")
        seen = {r.student: r.problem + (f", {time_text(r.time, dated)}" if dated else "") for r in last.itertuples()}
        quiet = _quiet(forecast.known, last, timed, quiet_after) if ordered else set()
        self.quiet_unknown = None
        """Why it cannot be told who has gone quiet."""
        if not ordered:
            self.quiet_unknown = "the data does not say in which order problems were done"
        elif not quiet and len(reached(forecast.known)) <= quiet_after:
            self.quiet_unknown = "the class has reached too few problems. A lower --quiet_after would tell sooner"
        self.students = []
        for number, name in enumerate(forecast.students):
            student = Student(
                name, number, forecast.splits[name] == "train", cells[name], seen[name] if ordered else None
            )
            ahead = [1.0 if cells[name][p].solved else cells[name][p].chance for p in self.coming]
            chances = [chance for chance in ahead if chance is not None]
            student.chance, student.quiet = fmean(chances) if chances and self.has_forecasts else None, name in quiet
            self.students.append(student)
        stopped = last["time"] if timed else last["problem"].map(self.problems.index)
        when = dict(zip(last["student"], stopped, strict=True))
        self.quiet = sorted((student for student in self.students if student.quiet), key=lambda s: when[s.name])
        """Those gone longest come first."""
        draw = {name: position for position, name in enumerate(shuffled(forecast.students, seed))}
        self.by_risk = sorted(self.students, key=lambda student: (student.chance or 0, draw[student.name]))
        risks = {None if student.chance is None else round(student.chance, 6) for student in self.students}
        self.ranked = None not in risks and len(risks) > 1

    def marks(self) -> list[Mark]:
        """Those that occur."""
        found = {cell.mark for student in self.students for cell in student.cells.values()}
        return [mark for mark in (AT_ONCE, IN_THE_END, UNSOLVED, UNSCORED) if mark in found]

    def mean_chance(self, problem: str) -> float | None:
        cells = (student.cells.get(problem) for student in self.students)
        chances = [cell.chance for cell in cells if cell and cell.chance is not None]
        return fmean(chances) if chances else None

    def _cells(self) -> dict[str, dict[str, Cell]]:
        forecast = self.forecast
        cells: dict[tuple[str, str], Cell] = defaultdict(Cell)
        for table, part in ((forecast.known, "known"), (forecast.later, "later"), (forecast.tries, "first_try")):
            for submission in submissions_of(table):
                getattr(cells[submission.student, submission.problem], part).append(submission)
        queries = [*forecast.first_try_queries, *forecast.upcoming.values()]
        self.outcomes = shown_outcomes(forecast, queries)
        for query, predicted in zip(queries, outcomes_by_query(self.outcomes, len(queries)), strict=True):
            cell = cells[query.student, query.problem.id]
            cell.chance, cell.test_chances = predicted["pass_probability"], predicted["tests"]
        by_student: dict[str, dict[str, Cell]] = defaultdict(dict)
        for (student, problem), cell in cells.items():
            by_student[student][problem] = cell
        return by_student


def _has_several_scopes(table: pd.DataFrame) -> bool:
    return bool((table.groupby("student")["order_scope"].nunique(dropna=False) > 1).any())


def _in_order(table: pd.DataFrame, timed: bool) -> list[str]:
    """The problems in the order in which students typically began them."""
    tries = first_tries(table).drop_duplicates(["student", "problem"])
    if timed:
        when = tries["time"] - tries.groupby("term", dropna=False)["time"].transform("min")
    else:
        when = tries.groupby(["student", "order_scope"], dropna=False)["time"].rank()
    return list(when.groupby(tries["problem"]).median().sort_values(kind="stable").index)


def _quiet(known: pd.DataFrame, last: pd.DataFrame, timed: bool, missed: int) -> set[str]:
    """Who has submitted to none of their term's latest problems, nor to any other since the class began those."""
    quiet = set()
    terms = known["term"].fillna("")
    for term, rows in known.groupby(terms):
        order, begun = _in_order(rows, timed), reached(rows)
        if len(begun) <= missed:
            continue
        recent = order[order.index([problem for problem in order if problem in begun][-missed]) :]
        active = rows["problem"].isin(recent)
        if timed:
            active |= rows["time"] >= first_tries(rows[rows["problem"] == recent[0]])["time"].median()
        quiet |= set(last["student"][terms[last.index] == term]) - set(rows["student"][active])
    return quiet
