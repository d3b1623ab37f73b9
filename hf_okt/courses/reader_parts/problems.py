"""A course's problems, gathered from the rows of plain tables that describe them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Table
from hf_okt.courses.course import Problem, TestCase

MAX_TESTS = 1_000
PROBLEM_ID_NAMES = ("problem_id", "exercise", "exercise_id", "task", "task_id", "question_id")
ABOUT_A_PROBLEM = {
    "statement": ("prompt", "requirement", "problem_statement"),
    "language": ("programming_language",),
    "test_cases": (),
    "harness": (),
    "starter": ("starter_code",),
    "reference": ("reference_solution",),
    "concepts": (),
}
PROBLEM_NAMES = {
    "problem": (*PROBLEM_ID_NAMES, "id"),
    **ABOUT_A_PROBLEM,
    "statement": (*ABOUT_A_PROBLEM["statement"], "description"),
    "test_cases": ("tests",),
    "reference": (*ABOUT_A_PROBLEM["reference"], "solution"),
    "max_score": ("max_points",),
    "test_case_status": (),
    "problem_name": (),
    "term": ("term_id", "semester", "cohort"),
}

_TEST_KEYS = {
    "name": ("name", "id"),
    "input": ("input", "stdin"),
    "expected": ("expected", "expectedoutput", "output", "stdout"),
}


def read_problems(tables: Sequence[Table], language: str | None) -> dict[str, Problem]:
    """Every problem that a row names, by id. Each of its fields may be given on any rows, which must agree."""
    fields: dict[str, dict[str, Any]] = {}
    first_given: dict[tuple[str, str], str] = {}
    for table in tables:
        problems = table.ids("problem")
        fields = {problem: {} for problem in problems if problem} | fields
        for column in filter(table.found.__contains__, FIELD_PARSERS):
            for position, (problem, value) in enumerate(
                zip(problems, table.parse(column, FIELD_PARSERS[column]), strict=True)
            ):
                if problem is None or not value:
                    continue
                if column not in fields[problem]:
                    fields[problem][column] = value
                    first_given[problem, column] = table.where(position)
                elif column == "concepts":
                    fields[problem][column] = tuple(sorted({*fields[problem][column], *value}))
                elif fields[problem][column] != value:
                    raise table.error(
                        position,
                        column,
                        f"this differs from {first_given[problem, column]}, which is about the same problem, "
                        f"{problem!r}. Keep one version, give each its own problem id, or do without the column: "
                        f"--columns {column}=",
                    )
    return {problem: _problem(problem, fields[problem], language) for problem in sorted(fields)}


def _problem(problem: str, fields: dict[str, Any], language: str | None) -> Problem:
    return Problem(
        problem,
        fields.get("statement", problem),
        fields.get("language") or _language(language or ""),
        fields.get("test_cases", ()),
        json.dumps(fields["harness"]) if "harness" in fields else None,
        fields.get("starter"),
        fields.get("reference"),
        fields.get("concepts", ()),
    )


def _lines(cell: object) -> str:
    return cells.verbatim(cell).replace("\r\n", "\n")


def _language(cell: object) -> str | None:
    return cells.verbatim(cell).strip().lower() or None


def _concepts(cell: object) -> tuple[str, ...]:
    """A list, or names between commas, semicolons, bars or line breaks. Letter case does not tell concepts apart."""
    if cells.is_absent(cell):
        return ()
    listed = ",".join(map(str, filter(None, cell))) if isinstance(cell, list) else str(cell)
    names = (" ".join(name.split()).strip("[]'\" ").lower() for name in re.split(r"[,;|\n]", listed))
    return tuple(sorted(set(filter(None, names))))


def _harness(cell: object) -> Any:
    harness = cells.structure(cell)
    _as_json(harness)
    if isinstance(harness, dict):
        # Parquet gives each object the keys of all the others, with null for a value.
        return {key: value for key, value in harness.items() if value is not None}
    return harness


def _test_cases(cell: object) -> tuple[TestCase, ...]:
    listed = cells.structure(cell)
    if listed is None:
        return ()
    if not isinstance(listed, list):
        raise _not_tests(cell)
    if len(listed) > MAX_TESTS:
        raise CellError(f"a problem has over {MAX_TESTS:,} tests. Keep fewer.")
    tests = tuple(_test_case(test, number) for number, test in enumerate(listed, 1))
    if repeated := [name for name, count in Counter(test.name for test in tests).items() if count > 1]:
        raise CellError(f"two tests are named {shown(repeated[0])}. Give each its own name.")
    return tests


def _test_case(test: object, number: int) -> TestCase:
    if isinstance(test, str):
        test = {"name": test}
    given = {plain_name(key): value for key, value in test.items()} if isinstance(test, dict) else {}
    name, test_input, expected = values = [
        next((given[key] for key in keys if given.get(key) is not None), None) for keys in _TEST_KEYS.values()
    ]
    if all(value is None for value in values):
        raise _not_tests(test)
    name = None if name is None else cells.text(name)
    return TestCase(name or str(number), text_of_test(test_input), text_of_test(expected))


def text_of_test(value: object) -> str | None:
    if value is None:
        return None
    return cells.verbatim(value) if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError:
        raise CellError(f"{shown(value)} cannot be written as JSON. Use text, numbers, lists and objects.") from None


def _not_tests(value: object) -> CellError:
    return CellError(f'{shown(value)} does not define tests. Write [{{"name": ..., "input": ..., "expected": ...}}].')


FIELD_PARSERS: dict[str, Callable[[Any], Any]] = {
    "statement": lambda cell: _lines(cell).strip(),
    "language": _language,
    "test_cases": _test_cases,
    "harness": _harness,
    "starter": _lines,
    "reference": _lines,
    "concepts": _concepts,
}
