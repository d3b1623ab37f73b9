"""What the outcome head predicts for a submission: each of its problem's tests, and its score."""

from enum import IntEnum
from typing import Any, NamedTuple

from hf_okt.courses.history import Attempt, ProblemView, Submission


class Kind(IntEnum):
    TEST = 0
    FULL_MARKS = 1
    SOME_MARKS = 2
    """With `FULL_MARKS`, this gives a ternary label as two ordered questions."""
    SCORE = 3


SCORE_KINDS = {
    "binary": (Kind.FULL_MARKS,),
    "ternary": (Kind.FULL_MARKS, Kind.SOME_MARKS),
    "raw": (Kind.FULL_MARKS, Kind.SCORE),
}


class Target(NamedTuple):
    key: int
    kind: Kind
    text: str
    previous: float | None
    """The label in the student's previous attempt at the problem."""
    label: float | None


def text_of(test: dict[str, Any]) -> str:
    return "\n".join(filter(None, (test["name"], test["input"], test["expected"])))


def targets_of(submission: Submission, problem: ProblemView, previous: Attempt | None, label_type: str) -> list[Target]:
    """The tests in the problem's order, then the score's targets. Only `label` reads the submission."""
    unknown = [None] * len(problem.test_cases)
    tests = zip(problem.test_cases, (previous and previous.tests) or unknown, submission.tests or unknown, strict=True)
    targets = [Target(test["key"], Kind.TEST, text_of(test), before, label) for test, before, label in tests]
    for kind in SCORE_KINDS[label_type]:
        before = _label(kind, previous.score if previous else None)
        targets.append(Target(problem.key + kind, kind, "", before, _label(kind, submission.score)))
    return targets


def _label(kind: Kind, score: float | None) -> float | None:
    if score is None or kind == Kind.SCORE:
        return score
    return float(score == 1 if kind == Kind.FULL_MARKS else score > 0)
