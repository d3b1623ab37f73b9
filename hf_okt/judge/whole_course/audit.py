"""What a class's programs show about each problem's tests. Nothing is run here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hf_okt.core.errors import listing
from hf_okt.courses.course import Course, Problem
from hf_okt.judge.verdicts import Judgement, Verdict

FEWEST_STUDENTS = 10
"""Of fewer, nothing is concluded."""
_FEWEST_ON_EACH_SIDE = 5
_SIGNIFICANCE = 0.01
_WRONG_ANSWERS = ["wrong output", "presentation"]


@dataclass(frozen=True)
class Finding:
    problem: str
    kind: str
    """One of `KINDS`."""
    tests: tuple[str, ...]
    sentence: str


KINDS = ("logged_pass_fails", "nobody_passes", "strong_fail_more", "duplicate", "nobody_fails", "always_agree")
"""Those that may have cost students marks come first."""


@dataclass(frozen=True)
class _Record:
    """How one problem's programs did, without those that are known not to compile."""

    problem: Problem
    outcomes: np.ndarray
    """(programs, tests): 1, 0, or NaN for a test that was not run."""
    students: np.ndarray
    answered: np.ndarray
    """For each program, whether it is known to have run to an answer, right or wrong, on any test."""
    judgements: Sequence[Judgement | None]

    def students_of(self, programs: np.ndarray) -> int:
        return len(set(self.students[programs]))

    def finding(self, kind: str, tests: Sequence[int], predicate: str) -> Finding:
        names = tuple(self.problem.tests[number].name for number in tests)
        subject = f"Test {names[0]!r}" if len(names) == 1 else f"Tests {listing(names, 10)}"
        return Finding(self.problem.id, kind, names, f"{subject} {predicate}")


def audit_tests(course: Course, judgements: Mapping[str, Judgement] | None = None) -> list[Finding]:
    """From the logged outcomes; or, for the submissions that have one (by id), from their judgements."""
    judgements = judgements or {}
    rows = dict(list(course.submissions.groupby("problem")))
    records = [_record(course.problems[name], own, judgements) for name, own in rows.items()]
    records = [record for record in records if record.problem.tests]
    totals = _totals(records)
    findings: list[Finding] = []
    for record in records:
        findings += _failing_passes(record.problem, rows[record.problem.id], judgements)
        findings += [*_nobody_passes(record), *_strong_fail_more(record, totals), *_duplicates(record)]
        findings += [*_nobody_fails(record), *_always_agree(record)]
    return findings


def _record(problem: Problem, rows: pd.DataFrame, judgements: Mapping[str, Judgement]) -> _Record:
    outcomes, students, answered, own = [], [], [], []
    # A log that names errors may name none for a wrong answer.
    wrong_answers = [*_WRONG_ANSWERS, None] if rows["error"].notna().any() else _WRONG_ANSWERS
    for row in rows.itertuples():
        judgement = judgements.get(row.submission)
        tests = judgement.outcomes if judgement else row.tests
        compiled = judgement.compiled if judgement else row.error != "compile"
        if tests and compiled:
            wrong = Verdict.WRONG_ANSWER in judgement.verdicts if judgement else row.error in wrong_answers
            outcomes.append(tests)
            students.append(row.student)
            answered.append(wrong or 1 in tests)
            own.append(judgement)
    matrix = np.array(outcomes, dtype=float).reshape(len(outcomes), len(problem.tests))
    return _Record(problem, matrix, np.array(students, dtype=object), np.array(answered, dtype=bool), own)


def _failing_passes(problem: Problem, rows: pd.DataFrame, judgements: Mapping[str, Judgement]) -> Iterator[Finding]:
    logged_passes = [row for row in rows.itertuples() if row.score == 1 and row.submission in judgements]
    failing = {row.submission: judgements[row.submission] for row in logged_passes}
    failing = {submission: judgement for submission, judgement in failing.items() if not judgement.passed}
    if not failing:
        return
    failures = [
        (test.name, evidence.error)
        for judgement in failing.values()
        for test, evidence in zip(problem.tests, judgement.evidence, strict=True)
        if evidence
    ]
    names = tuple(name for name, _ in Counter(name for name, _ in failures).most_common())
    [(error, _)] = Counter(error for _, error in failures).most_common(1)
    sentence = (
        f"{len(failing):,} of the {len(logged_passes):,} submissions that were logged with full marks fail here, "
        f"most often at test {names[0]!r} and with the error {error!r}: the tests or limits differ from the course's, "
        "or these programs do not always behave alike."
    )
    yield Finding(problem.id, "logged_pass_fails", names, sentence)


def _nobody_passes(record: _Record) -> Iterator[Finding]:
    ran, passed = ~np.isnan(record.outcomes), (record.outcomes == 1).any(axis=0)
    tests = [test for test in np.flatnonzero(~passed).tolist() if record.students_of(ran[:, test]) >= FEWEST_STUDENTS]
    if tests and not passed.any():
        students = record.students_of(ran.any(axis=1))
        sentence = f"None of {students:,} students passes any test: check the tests and the harness."
        yield Finding(record.problem.id, "nobody_passes", tuple(record.problem.tests[n].name for n in tests), sentence)
        return
    pass_the_rest = (record.outcomes[:, passed] == 1).all(axis=1)
    for test in tests:
        predicate = f"is passed by none of {record.students_of(ran[:, test]):,} students"
        if best := record.students_of(pass_the_rest & ran[:, test]):
            predicate += f", though {best:,} of them pass every test that anyone does"
        advice = f": check what it expects.{_usual_answer(record, pass_the_rest, test)}"
        yield record.finding("nobody_passes", [test], predicate + advice)


def _usual_answer(record: _Record, programs: np.ndarray, test: int) -> str:
    """Quoted only where several students share it, so that it tells nothing about any one of them."""
    students = defaultdict(set)
    for program in np.flatnonzero(programs).tolist():
        judgement = record.judgements[program]
        if judgement and judgement.verdicts[test] is Verdict.WRONG_ANSWER and (evidence := judgement.evidence[test]):
            students[evidence.message].add(record.students[program])
    usual = max(students, key=lambda message: len(students[message]), default="")
    if len(students[usual]) < _FEWEST_ON_EACH_SIDE:
        return ""
    return f" The programs of {len(students[usual]):,} of those {' '.join(usual.split())}"


def _pass_rates(record: _Record) -> pd.DataFrame:
    """(students, tests), so that many attempts weigh no more than one."""
    return pd.DataFrame(record.outcomes).groupby(record.students).mean()


def _totals(records: Sequence[_Record]) -> pd.DataFrame:
    """For each student, the `sum` and the `count` of their pass rates on all the course's tests."""
    totals = pd.DataFrame({"sum": [], "count": []})
    for rates in map(_pass_rates, records):
        totals = totals.add(pd.DataFrame({"sum": rates.sum(axis=1), "count": rates.count(axis=1)}), fill_value=0)
    return totals


def _strong_fail_more(record: _Record, totals: pd.DataFrame) -> Iterator[Finding]:
    """A student's strength is their mean pass rate on all other tests of the course."""
    for test, rates in _pass_rates(record).items():
        own = totals[totals["count"] > 1].reindex(rates.index)
        # Rounded, so that equal students are not ranked by the last bits of a sum.
        strength = ((own["sum"] - rates) / (own["count"] - 1)).round(9).dropna()
        rates = rates[strength.index]
        if len(rates) < FEWEST_STUDENTS or rates.nunique() < 2 or strength.nunique() < 2:
            continue
        is_strong = strength > strength.median() if strength.max() > strength.median() else strength == strength.max()
        strong, weak = rates[is_strong].mean(), rates[~is_strong].mean()
        if strong < weak and _fall_together(strength, rates):
            predicate = (
                f"is passed less often by the stronger students ({strong:.0%}) than by the weaker ones ({weak:.0%}): "
                "it may reward a mistake, so check what it expects."
            )
            yield record.finding("strong_fail_more", [test], predicate)


def _fall_together(strength: pd.Series, rates: pd.Series) -> bool:
    from scipy.stats import spearmanr  # It takes half a second to load, and most courses never get here.

    return spearmanr(strength, rates, alternative="less").pvalue < _SIGNIFICANCE


def _same_inputs(problem: Problem) -> list[list[int]]:
    groups = defaultdict(list)
    for number, test in enumerate(problem.tests):
        if test.input is not None:
            groups[test.input.rstrip()].append(number)
    return [numbers for numbers in groups.values() if len(numbers) > 1]


def _duplicates(record: _Record) -> Iterator[Finding]:
    for tests in _same_inputs(record.problem):
        inputs = {record.problem.tests[number].input for number in tests}
        expected = {(record.problem.tests[number].expected or "").rstrip() for number in tests}
        same = "have the same input" if len(inputs) == 1 else "have the same input, apart from space at its end,"
        if len(expected) == 1:
            yield record.finding("duplicate", tests, f"{same} and expect the same: one is enough.")
        elif len(inputs) == 1:
            yield record.finding("duplicate", tests, f"{same} but expect different answers: check which is right.")


def _nobody_fails(record: _Record) -> Iterator[Finding]:
    """A program that crashes on everything fails even a test that checks nothing, so it does not count."""
    failed = (record.outcomes == 0) & record.answered[:, None]
    for test in np.flatnonzero(~failed.any(axis=0)).tolist():
        faulty = failed.any(axis=1) & (record.outcomes[:, test] == 1)
        if record.students_of(faulty) >= FEWEST_STUDENTS:
            predicate = (
                f"is passed by all {faulty.sum():,} programs that pass some tests and fail others: "
                "it catches no mistake that the others miss."
            )
            yield record.finding("nobody_fails", [test], predicate)


def _always_agree(record: _Record) -> Iterator[Finding]:
    groups = defaultdict(list)
    for test, outcomes in enumerate(record.outcomes.T):
        sides = outcomes == 1, (outcomes == 0) & record.answered
        if all(record.students_of(side) >= _FEWEST_ON_EACH_SIDE for side in sides):
            groups[np.nan_to_num(outcomes, nan=-1).tobytes()].append(test)
    duplicates = _same_inputs(record.problem)
    for tests in groups.values():
        outcomes = record.outcomes[:, tests[0]]
        ran = ~np.isnan(outcomes)
        if len(tests) > 1 and tests not in duplicates and record.students_of(ran) >= FEWEST_STUDENTS:
            predicate = (
                f"agree on all {ran.sum():,} programs, of which {(outcomes == 0).sum():,} fail them: "
                "so far, one of them would have told as much."
            )
            yield record.finding("always_agree", tests, predicate)
