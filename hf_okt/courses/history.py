"""What was known of a student before each submission: all that is strictly earlier, and nothing else.

A student's submissions at one time are a tie, and make one step. Steps are cut into windows of `max_history`. A
submission's history is the window that holds the step before its own, up to that step.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from datasets import Dataset

from hf_okt.core.errors import UserError
from hf_okt.courses.course import SUBMISSION_COLUMNS
from hf_okt.courses.features import attempt_features, running_features, step_outcomes
from hf_okt.okt.data.rows import PROBLEM_COLUMNS, key_of, label_type_of


@dataclass(frozen=True, eq=False)
class ProblemView:
    """A problem as the rows describe it. Each of `test_cases` has `name`, `key`, `input` and `expected`."""

    statement: str
    language: str | None
    starter: str | None
    test_cases: list[dict[str, Any]]

    @cached_property
    def key(self) -> int:
        return key_of(self.statement)


@dataclass(frozen=True, eq=False, slots=True)
class Submission:
    submission: str
    student: str
    problem: str
    code: str | None
    time: float
    score: float | None
    tests: list[int | None] | None
    embedding: np.ndarray | None
    term: str | None
    order_scope: str | None
    error: str | None
    message: str | None


@dataclass(frozen=True, eq=False)
class Attempt:
    """A student's submissions to one problem in one step: a single one, unless they tie."""

    step: int
    submissions: list[Submission]
    number: int
    """How many submissions to the problem the window holds up to here."""

    @cached_property
    def score(self) -> float | None:
        return _mean(submission.score for submission in self.submissions)

    @cached_property
    def tests(self) -> list[float | None]:
        """Each test's mean outcome; empty where none was recorded."""
        recorded = [submission.tests for submission in self.submissions if submission.tests]
        return [_mean(outcomes) for outcomes in zip(*recorded, strict=True)]

    @cached_property
    def program(self) -> Submission | None:
        return _best_program(self.submissions)


class Window:
    """Consecutive steps of one student, which the LSTM reads in one run."""

    def __init__(self, steps: Sequence[list[Submission]]) -> None:
        self.steps = steps

    @cached_property
    def outcomes(self) -> np.ndarray:
        """(steps, STEP_OUTCOMES)"""
        return step_outcomes(self._scores)

    @cached_property
    def features(self) -> np.ndarray:
        """(steps + 1, RUNNING_FEATURES); row n sums up the first n steps."""
        return running_features(self._scores)

    @cached_property
    def attempts(self) -> dict[str, list[Attempt]]:
        attempts: dict[str, list[Attempt]] = defaultdict(list)
        for position, step in enumerate(self.steps):
            for problem, group in groupby(step, attrgetter("problem")):
                tie = list(group)
                before = attempts[problem][-1].number if attempts[problem] else 0
                attempts[problem].append(Attempt(position, tie, before + len(tie)))
        return dict(attempts)

    @cached_property
    def latest_programs(self) -> list[Submission | None]:
        """Item n is the latest program of the first n steps."""
        latest: list[Submission | None] = [None]
        for step in self.steps:
            latest.append(_best_program(step) or latest[-1])
        return latest

    @property
    def _scores(self) -> list[list[float | None]]:
        return [[submission.score for submission in step] for step in self.steps]


@dataclass(frozen=True, slots=True)
class History:
    """The first `length` steps of a window."""

    window: Window
    length: int

    def previous_attempt(self, problem: str) -> Attempt | None:
        attempts = self.window.attempts.get(problem, [])
        earlier = bisect_left(attempts, self.length, key=attrgetter("step"))
        return attempts[earlier - 1] if earlier else None

    def features(self, problem: str) -> list[float]:
        """The running features, then those of the earlier attempts at the problem."""
        previous = self.previous_attempt(problem)
        attempts = attempt_features(previous.number, previous.score) if previous else attempt_features(0, None)
        return [*self.window.features[self.length], *attempts]

    def context(self, problem: str) -> Submission | None:
        """The previous attempt at the problem, else the latest program."""
        attempt = self.previous_attempt(problem)
        return (attempt and attempt.program) or self.window.latest_programs[self.length]


class Histories:
    """Every submission of a course and its history, by submission id."""

    def __init__(self, splits: Mapping[str, pa.Table], label_type: str) -> None:
        self.label_type = label_type
        self.problems: dict[str, ProblemView] = {}
        self.submissions: dict[str, Submission] = {}
        self.max_history = 1
        self.splits: dict[str, str] = {}
        for split, table in splits.items():
            self._add(table)
            self.splits |= dict.fromkeys(table["submission"].to_pylist(), str(split))
        self.embedding_size = next((len(s.embedding) for s in self.submissions.values() if s.embedding is not None), 0)
        timelines = defaultdict(list)
        for submission in self.submissions.values():
            timelines[submission.student, submission.order_scope].append(submission)
        self._histories: dict[str, History] = {}
        for timeline in timelines.values():
            self._cut(timeline)

    @classmethod
    def of(cls, course: "Histories | Dataset | Mapping[str, Dataset]") -> Self:
        if isinstance(course, cls):
            return course
        splits: Any = course if isinstance(course, Mapping) else {"train": course}
        tables = {split: rows.with_format("arrow")[:] for split, rows in splits.items()}
        return cls(tables, label_type_of(next(iter(splits.values())).features))

    def __getitem__(self, submission: str) -> History:
        if submission not in self._histories:
            raise UserError(f"Submission {submission!r} is not in the collator's course. Give it every split.")
        return self._histories[submission]

    def _add(self, table: pa.Table) -> None:
        columns = {name: table[name].to_pylist() for name in SUBMISSION_COLUMNS if name != "embedding"}
        columns["embedding"] = table["embedding"].to_numpy()
        for position, values in enumerate(zip(*(columns[name] for name in SUBMISSION_COLUMNS), strict=True)):
            submission = Submission(*values)
            self.submissions[submission.submission] = submission
            if submission.problem not in self.problems:
                described = (table[name][position].as_py() for name in PROBLEM_COLUMNS)
                self.problems[submission.problem] = ProblemView(*described)
                self.max_history = table["max_history"][position].as_py()

    def _cut(self, timeline: list[Submission]) -> None:
        timeline.sort(key=attrgetter("time", "problem", "submission"))
        steps = [list(tie) for _, tie in groupby(timeline, attrgetter("time"))]
        history = History(Window([]), 0)
        for start in range(0, len(steps), self.max_history):
            window = Window(steps[start : start + self.max_history])
            for length, step in enumerate(window.steps, 1):
                self._histories.update((submission.submission, history) for submission in step)
                history = History(window, length)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _best_program(tie: list[Submission]) -> Submission | None:
    """A tie has no last submission, so take its best: chosen by content, never by position."""
    programs = [submission for submission in tie if submission.code and submission.code.strip()]
    return max(programs, key=lambda s: (s.score or 0, key_of(s.code, s.problem)), default=None)
