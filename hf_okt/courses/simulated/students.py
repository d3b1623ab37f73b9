"""A simulated Python course, for the demo and for tests. No real student wrote any of it."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import pandas as pd

from hf_okt.courses.course import Course, Problem, TestCase
from hf_okt.courses.simulated.exercises import EXERCISES, MISCONCEPTIONS, Exercise, Habits

_TERMS = {"spring": datetime(2024, 2, 5, tzinfo=UTC), "autumn": datetime(2024, 9, 2, tzinfo=UTC)}
_MAX_ATTEMPTS = 3
_CHANCE_TO_HOLD = 0.25  # Of each misconception, at the start of the course.
_CHANCE_TO_RETRY = 0.6
_CHANCE_TO_MEND = 0.6  # One mistake, on a retry.
_CHANCE_TO_OUTGROW = 0.08  # Of each misconception, after each problem.


def simulate_course(students: int = 60, seed: int = 0) -> Course:
    """Students with lasting habits and misconceptions solve one problem a week. Outcomes come from running the code."""
    problems = {exercise.function: _problem(exercise) for exercise in EXERCISES}
    rows = [row for number in range(students) for row in _submissions(number, seed, problems)]
    return Course("the simulated course", "simulated", pd.DataFrame(rows), problems)


def _problem(exercise: Exercise) -> Problem:
    tests = tuple(TestCase(name, arguments, repr(answer)) for name, (arguments, answer) in exercise.tests.items())
    harness = json.dumps({"function": exercise.function})
    return Problem(exercise.function, exercise.statement, "python", tests, harness, None, exercise.program(Habits()))


def _submissions(number: int, seed: int, problems: dict[str, Problem]) -> Iterator[dict[str, Any]]:
    chance = random.Random(f"{seed}/{number}")
    habits = Habits(
        accumulator=chance.choice(("total", "result", "acc", "ans")),
        item=chance.choice(("x", "item", "value")),
        indent=chance.choice(("    ", "  ")),
        loops_by_index=chance.random() < 0.5,
        augments=chance.random() < 0.5,
    )
    held = [misconception for misconception in MISCONCEPTIONS if chance.random() < _CHANCE_TO_HOLD]
    term = list(_TERMS)[number % len(_TERMS)]
    for week, exercise in enumerate(EXERCISES):
        time = _TERMS[term] + timedelta(weeks=week, days=chance.randrange(5), seconds=chance.randrange(86_400))
        # Only a misconception that changes this program can be mended in it.
        mistakes = [mistake for mistake in held if exercise.program(habits, [mistake]) != exercise.program(habits)]
        for _ in range(_MAX_ATTEMPTS):
            code = exercise.program(habits, mistakes)
            outcomes = list(_run(code, problems[exercise.function]))
            yield {
                "student": f"s{number + 1:03}",
                "problem": exercise.function,
                "code": code,
                "time": time.timestamp(),
                "tests": outcomes,
                "term": term,
            }
            if all(outcomes) or chance.random() >= _CHANCE_TO_RETRY:
                break
            if chance.random() < _CHANCE_TO_MEND:
                mistakes.remove(chance.choice(mistakes))
            time += timedelta(seconds=chance.randrange(60, 1_800))
        held = [misconception for misconception in held if chance.random() >= _CHANCE_TO_OUTGROW]


@cache
def _run(code: str, problem: Problem) -> tuple[int, ...]:
    """Safe without a sandbox only because the code and the tests come from this package's fixed templates."""
    scope: dict[str, Any] = {"print": lambda *_: None}
    exec(code, scope)
    return tuple(int(repr(eval(f"{problem.id}({test.input})", scope)) == test.expected) for test in problem.tests)
