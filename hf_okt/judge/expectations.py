"""Expected answers from a reference solution, for the tests that have only inputs."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from hf_okt.courses.course import Problem, TestCase
from hf_okt.judge.comparison import matches
from hf_okt.judge.harness import Harness
from hf_okt.judge.program import Result

_NO_ANSWER = ("", "None", "null", "undefined")


@dataclass(frozen=True)
class Expectations:
    tests: tuple[TestCase, ...]
    """All of a problem's tests, with the answers that were found."""
    left_out: dict[str, str]
    """By the test's name, what the reference solution did instead of answering."""


def open_tests(problem: Problem, harness: Harness) -> list[TestCase]:
    """The tests that the reference solution is to answer. An empty text is an output, but no return value."""
    blank = [None, ""] if harness.function and harness.compare == "value" else [None]
    tests = [test for test in problem.tests if test.input is not None and test.expected in blank]
    return [dataclasses.replace(test, expected=None) for test in tests] if problem.reference else []


def expectations(
    problem: Problem, harness: Harness, first_run: Sequence[Result], second_run: Sequence[Result]
) -> Expectations:
    """From two runs of the reference solution on the open tests."""
    answered, left_out = {}, {}
    for test, first, second in zip(open_tests(problem, harness), first_run, second_run, strict=True):
        if failure := first.evidence or second.evidence:
            left_out[test.name] = f"fails ({failure.error})"
        elif not matches(second.text, first.text, harness):
            left_out[test.name] = "gives two different answers"
        elif first.text.encode(errors="replace").decode() != first.text:
            left_out[test.name] = "prints bytes that are not UTF-8"
        answered[test.name] = test if test.name in left_out else dataclasses.replace(test, expected=first.text)
    tests = tuple(answered.get(test.name, test) for test in problem.tests)
    if all((test.expected or "").strip() in _NO_ANSWER for test in tests):  # A program that does nothing would pass.
        left_out = dict.fromkeys(answered, "prints or returns nothing") | left_out
    return Expectations(tests, left_out)
