"""What an outcome model predicts of a submission: each of its problem's tests, and its score."""

from enum import IntEnum
from typing import Any, NamedTuple

from hf_okt.courses.history import Attempt, Submission
from hf_okt.courses.problems import ProblemView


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
    test: str | None
    """The name of the test, where the target is one."""
    text: str
    previous: float | None
    """The label in the student's previous attempt at the problem."""
    label: float | None


def text_of(test: dict[str, Any]) -> str:
    return "\n".join(filter(None, (test["name"], test["input"], test["expected"])))


def targets_of(
    problem: ProblemView, previous: Attempt | None, actual: Submission | None, label_type: str
) -> list[Target]:
    """The tests in the problem's order, then the score's targets. Only `label` reads the `actual` submission."""
    unknown = [None] * len(problem.test_cases)
    earlier, outcomes = (previous and previous.tests) or unknown, (actual and actual.tests) or unknown
    targets = [
        Target(test["key"], Kind.TEST, test["name"], text_of(test), before, label)
        for test, before, label in zip(problem.test_cases, earlier, outcomes, strict=True)
    ]
    for kind in SCORE_KINDS[label_type]:
        before, label = (_label(kind, each.score if each else None) for each in (previous, actual))
        targets.append(Target(problem.key + kind, kind, None, "", before, label))
    return targets


def _label(kind: Kind, score: float | None) -> float | None:
    if score is None or kind == Kind.SCORE:
        return score
    return float(score == 1 if kind == Kind.FULL_MARKS else score > 0)
