"""A student's earlier work. Their submissions with one time are a tie, which has no order and makes one step."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np
import pandas as pd

from hf_okt.courses.course import SUBMISSION_COLUMNS
from hf_okt.courses.problems import ProblemView, key_of


@dataclass(frozen=True, eq=False, slots=True)
class Submission:
    """One row of `SUBMISSION_COLUMNS`. What is unknown is None."""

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


def submissions_of(table: pd.DataFrame) -> Iterator[Submission]:
    values = table[list(SUBMISSION_COLUMNS)].astype(object)
    columns = values.where(values.notna(), None).to_dict("series")
    columns["embedding"] = [None if each is None else np.asarray(each, np.float32) for each in columns["embedding"]]
    return map(Submission, *(columns[field.name] for field in fields(Submission)))


@dataclass(frozen=True, eq=False)
class Attempt:
    """A student's submissions to one problem in one step: a single one, unless they tie."""

    step: int
    submissions: list[Submission]

    @cached_property
    def score(self) -> float | None:
        return known_mean(submission.score for submission in self.submissions)

    @cached_property
    def tests(self) -> list[float | None]:
        """Each test's mean outcome; empty where none was recorded."""
        recorded = [submission.tests for submission in self.submissions if submission.tests]
        return [known_mean(outcomes) for outcomes in zip(*recorded, strict=True)]

    @cached_property
    def program(self) -> Submission | None:
        return _best_program(self.submissions)


class Timeline:
    """All steps of one student within one `order_scope`. It holds their future too, so read it through a `History`."""

    def __init__(self, submissions: Iterable[Submission], problems: Mapping[str, ProblemView]) -> None:
        ordered = sorted(submissions, key=attrgetter("time", "problem", "submission"))
        self.steps = [list(tie) for _, tie in groupby(ordered, attrgetter("time"))]
        self.problems = problems

    def before(self, moment: float, max_history: int) -> "History":
        """The one rule for histories: the latest `max_history` steps that are strictly earlier than the moment."""
        end = bisect_left(self.steps, moment, key=lambda step: step[0].time)
        return History(self, max(0, end - max_history), end)

    @cached_property
    def scores(self) -> list[list[float]]:
        """The known scores of each step."""
        return [[each.score for each in step if each.score is not None] for step in self.steps]

    @cached_property
    def attempts(self) -> dict[str, list[Attempt]]:
        attempts = defaultdict(list)
        for position, step in enumerate(self.steps):
            for problem, tie in groupby(step, attrgetter("problem")):
                attempts[problem].append(Attempt(position, list(tie)))
        return dict(attempts)


@dataclass(frozen=True, slots=True)
class History:
    """The steps of a timeline from `start` up to `end`: all that a prediction may know of its student."""

    timeline: Timeline
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def steps(self) -> list[list[Submission]]:
        return self.timeline.steps[self.start : self.end]

    @property
    def scores(self) -> list[list[float]]:
        """Those of each step that has any."""
        return list(filter(None, self.timeline.scores[self.start : self.end]))

    def attempts(self, problem: str) -> list[Attempt]:
        attempts = self.timeline.attempts.get(problem, [])
        first, after = (bisect_left(attempts, step, key=attrgetter("step")) for step in (self.start, self.end))
        return attempts[first:after]

    def previous_attempt(self, problem: str) -> Attempt | None:
        attempts = self.attempts(problem)
        return attempts[-1] if attempts else None

    def tries(self, problem: str) -> int:
        """How many submissions to the problem it holds."""
        return sum(len(attempt.submissions) for attempt in self.attempts(problem))

    def context(self, problem: str) -> Submission | None:
        """The program that a prompt shows: the previous attempt at the problem, else the latest of any."""
        attempt = self.previous_attempt(problem)
        if attempt and attempt.program:
            return attempt.program
        return next(filter(None, map(_best_program, reversed(self.steps))), None)


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _best_program(tie: list[Submission]) -> Submission | None:
    """A tie has no last submission, so take the one with the highest score. A hash decides between equals."""
    programs = [submission for submission in tie if submission.code and submission.code.strip()]
    return max(programs, key=lambda each: (each.score or 0, key_of(each.code, each.problem)), default=None)
