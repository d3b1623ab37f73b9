"""The store of peers: the work of other students, which is all that a forecast may know of them."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hf_okt.classroom.attempts import SITUATIONS, attempt_table, situation_after
from hf_okt.classroom.neighbours import Neighbours
from hf_okt.classroom.rates import EVERYONE, Rates, fold_of
from hf_okt.classroom.stuck import setbacks
from hf_okt.courses.history import Submission
from hf_okt.courses.problems import ProblemView, key_of
from hf_okt.courses.queries import Histories
from hf_okt.courses.targets import Kind

STUCK = len(Kind)
"""Beside the kinds of targets, and added to a problem's key as they are."""
_ANY = len(SITUATIONS)
_STRENGTH = 8.0
"""A rate is shrunk toward the next wider one, which counts as this many submissions."""


class Peers:
    """It holds all of the `courses`, so give it nothing that a forecast must not know.

    A student who is among the peers is never compared with their own fold. `until` is as for `setbacks`. `inherited`
    are the rates of peers whose work is not at hand, and `newcomers` the students who joined after training.
    """

    def __init__(
        self,
        *courses: Histories,
        until: float | None = None,
        inherited: Rates | None = None,
        newcomers: Collection[str] = (),
    ) -> None:
        self.courses, self.inherited, self.newcomers = courses, inherited, newcomers
        self.setbacks = [
            each for course in courses for each in setbacks(course, until if course is courses[-1] else None)
        ]
        self._folds = {name: fold_of(name, name in newcomers) for course in courses for name in course.students}
        self._neighbours: dict[int, Neighbours] = {}

    def joined_by(self, classmates: Histories, until: float | None, replacing: Iterable[Submission]) -> "Peers":
        """See `Forecaster.among`."""
        given = {_identity(each) for each in (*classmates.submissions.values(), *replacing)}
        held = (each for course in self.courses for each in course.submissions.values())
        same = {each.student for each in held if _identity(each) in given}
        others = [course.only(lambda each: each.student not in same) for course in self.courses]
        newcomers = {*self.newcomers, *(set(classmates.students) - self._folds.keys())}
        return Peers(*others, classmates, until=until, inherited=self.inherited, newcomers=newcomers)

    def folds(self, students: Iterable[str]) -> np.ndarray:
        """For each student, the fold of peers that is left out."""
        return np.array([self._folds.get(student, EVERYONE) for student in students], int)

    def neighbours(self, problem_key: int) -> Neighbours:
        if problem_key not in self._neighbours:
            self._neighbours[problem_key] = Neighbours(self._attempts.iloc[self._by_problem.get(problem_key, [])])
        return self._neighbours[problem_key]

    def rate(
        self, kinds: np.ndarray | int, keys: np.ndarray, problems: np.ndarray, situations: np.ndarray, folds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean label of each target: in any situation, and in the given one.

        Where peers say little, a test is taken to be like its problem's others, and a problem like the course's.
        """
        rates, kinds = self.rates, np.broadcast_to(kinds, len(keys))
        of_course = rates.mean(_key(kinds, _ANY), folds, 0.5, 2)
        of_problem = rates.mean(_key(problems + kinds, _ANY), folds, of_course, _STRENGTH)
        overall = np.where(kinds == Kind.TEST, rates.mean(_key(keys, _ANY), folds, of_problem, _STRENGTH), of_problem)
        usual = rates.mean(_key(kinds, situations), folds, of_course, 2)
        expected = expit(logit(usual) + logit(overall) - logit(of_course))
        return overall, rates.mean(_key(keys, situations), folds, expected, _STRENGTH)

    def know(self, problem: ProblemView) -> bool:
        """Whether they have outcomes of the problem, and of all its tests where they have those of any."""
        with_tests = _key(np.array(Kind.TEST), _ANY) in self.rates.keys
        keys = np.array([problem.key + Kind.FULL_MARKS, *(problem.test_keys if with_tests else ())])
        return bool((self.rates.keys.get_indexer(_key(keys, _ANY)) >= 0).all())

    def stuck_rate(self, problems: np.ndarray, folds: np.ndarray) -> np.ndarray:
        usual = self.rates.mean(_key(np.full(len(folds), STUCK), _ANY), folds, 0.5, 2)
        return self.rates.mean(_key(problems + STUCK, _ANY), folds, usual, 3 * _STRENGTH)

    def rate_after(self, attempts: pd.DataFrame, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much likelier full marks were after each attempt's kind of error, and after its message too."""
        after = np.array(list(map(situation_after, attempts["full"])), int)
        usual = self.rates.mean(_key(np.full(len(folds), Kind.FULL_MARKS), after), folds, 0.5, 2)
        by_error = self.rates.mean(_key(_text_keys(attempts["error"]), after), folds, usual, 3 * _STRENGTH)
        by_message = self._messages.mean(_key(_text_keys(attempts["message"]), after), folds, by_error, 5 * _STRENGTH)
        return logit(by_error) - logit(usual), logit(by_message) - logit(by_error)

    def even_rate(
        self, keys: np.ndarray, situations: np.ndarray, results: np.ndarray, folds: np.ndarray, prior: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each target's mean label in the situation, and after that very `result`, where many tries count as few."""
        in_situation = self._even.mean(_key(keys, situations), folds, prior, _STRENGTH / 2)
        return in_situation, self._even.mean(_key(keys ^ results, _ANY), folds, in_situation, _STRENGTH / 2)

    @cached_property
    def _even(self) -> Rates:
        """A student's labels under one key weigh as much as the root of their number."""
        table, (rows, keys, labels, situations) = self._attempts, self._labels
        folds, counts, timelines = (table[name].to_numpy()[rows] for name in ("fold", "count", "timeline"))
        results = np.where(table["back"] > 0, table["result"].to_numpy()[table.index - table["back"]], 0)[rows]
        parts = []
        for each in (_key(keys, situations), _key(keys ^ results, _ANY)):
            totals = pd.Series(counts).groupby([each, timelines]).transform("sum").to_numpy()
            parts.append((each, folds, labels, counts / np.sqrt(totals)))
        return Rates.count(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _labels(self) -> tuple[np.ndarray, ...]:
        """For each target of each attempt: the attempt's row, the key, the label and the situation."""
        table = self._attempts
        lines = [
            (row, key, label, situation_after(earlier.get(key)))
            for row, (outcomes, earlier) in enumerate(zip(table["outcomes"], table["earlier_outcomes"], strict=True))
            for key, label in outcomes.items()
        ]
        found = np.array(lines, [("row", int), ("key", np.int64), ("label", float), ("situation", int)])
        return found["row"], found["key"], found["label"], found["situation"]

    @cached_property
    def rates(self) -> Rates:
        table, (rows, keys, labels, situations) = self._attempts, self._labels
        problems = table["key"].to_numpy()[rows]
        is_test = ~np.isin(keys - problems, list(Kind))
        kinds = np.where(is_test, Kind.TEST, keys - problems)
        parts = [(_key(wider, each), rows, labels) for wider in (keys, kinds) for each in (situations, _ANY)]
        parts.append((_key(problems[is_test], _ANY), rows[is_test], labels[is_test]))
        stuck = table[table["stuck"].notna()]
        for wider in (stuck["key"].to_numpy() + STUCK, np.full(len(stuck), STUCK)):
            parts.append((_key(wider, _ANY), stuck.index.to_numpy(), stuck["stuck"].to_numpy()))
        rates = self._count([*parts, self._what_followed("error")])
        return rates + self.inherited if self.inherited else rates

    @cached_property
    def _messages(self) -> Rates:
        """Apart from `rates`, which may be shared: a message can quote a program."""
        return self._count([self._what_followed("message")])

    def _what_followed(self, column: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table = self._attempts
        retries = table[(table["back"] > 0) & table["full"].notna()]
        before = _text_keys(table[column])[retries.index - retries["back"]]
        return _key(before, retries["situation"].to_numpy()), retries.index.to_numpy(), retries["full"].to_numpy()

    def _count(self, parts: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Rates:
        keys, rows, labels = map(np.concatenate, zip(*parts, strict=True))
        folds, weights = (self._attempts[name].to_numpy()[rows] for name in ("fold", "count"))
        return Rates.count(keys, folds, labels, weights)

    @cached_property
    def _attempts(self) -> pd.DataFrame:
        """With what only peers may tell: what followed each attempt."""
        timelines = [timeline for course in self.courses for timeline in course.timelines]
        table = attempt_table(timelines)
        stuck = {(s.query.history.timeline, s.attempt.step, s.query.problem.key): s.stayed_stuck for s in self.setbacks}
        places = zip(table["timeline"], table["step"], table["key"], strict=True)
        retries = table[table["back"] > 0]
        following = pd.Series(retries["outcomes"].to_numpy(), retries.index - retries["back"])
        return table.assign(
            fold=self.folds(table["student"]),
            stuck=pd.Series([stuck.get((timelines[number], *place)) for number, *place in places], dtype=float),
            next_outcomes=following.reindex(table.index),
        )

    @cached_property
    def _by_problem(self) -> dict[int, np.ndarray]:
        return self._attempts.groupby("key").indices


def _identity(submission: Submission) -> tuple[str, str, float]:
    return submission.student, submission.problem, submission.time


def _key(keys: np.ndarray, situations: np.ndarray | int) -> np.ndarray:
    return keys.astype(np.int64) * (_ANY + 1) + situations


def _text_keys(texts: pd.Series) -> np.ndarray:
    keys = {text: key_of(texts.name, text) for text in set(texts)}
    return np.array([keys[text] for text in texts], np.int64)
