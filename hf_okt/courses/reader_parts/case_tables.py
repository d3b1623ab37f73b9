"""Tables with one row per test, such as CodeWorkout's test-case CSV."""

import dataclasses
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables.columns import MissingColumns, plain_name
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Problem, TestCase
from hf_okt.courses.reader_parts.problems import ABOUT_A_PROBLEM, MAX_TESTS, PROBLEM_ID_NAMES, text_of_test

TEST_NAMES = {
    "problem": ("coding_prompt_id", *PROBLEM_ID_NAMES),
    "test": ("test_id", "test_name", "name", "id"),
    "input": ("stdin",),
    "expected": ("expected_output", "output", "stdout"),
}
_JAVA_METHOD = re.compile(r"(?<=[\w\]>])\s++(\w++)\s*+\([^(){};]*+\)\s*+(?:throws[\w\s,.]{1,200}+)?\{")
_NOT_METHODS = {"if", "for", "while", "switch", "catch", "try", "synchronized", "main"}
_PROGRAMS_SURVEYED = 200
_UNSOUND = "a test of a problem whose Test Case Status is not All Good"


def is_test_table(table: Table) -> bool:
    return "input" in table.found


def calls_methods(table: Table) -> bool:
    """Whether these are CodeWorkout's tests, of Java methods."""
    return plain_name(table.found["problem"]) == "codingpromptid"


def read_test_table(source: Source, arguments: ReadingArguments, needs_expected: bool = False) -> Table:
    """Raises `MissingColumns` for a table of another kind. Without `expected`, the judge runs the reference for it."""
    names = TEST_NAMES | {"statement": ABOUT_A_PROBLEM["statement"], "description": ()}
    required = ("problem", "input", "expected") if needs_expected else ("problem", "input")
    read = partial(read_table, source, names, required, mapping=arguments.columns, encoding=arguments.encoding)
    try:
        return read()
    except MissingColumns:
        raise
    except UserError:  # CodeWorkout's dump writes \" inside a cell. Saved again by another program, it has "".
        return read(escape="\\")


def with_tests(
    problems: dict[str, Problem], tables: Sequence[Table], submissions: Table, described: Sequence[Table]
) -> tuple[dict[str, Problem], list[Table]]:
    """The problems with the tables' tests, and the tables with what was skipped in them."""
    problems, noted, unsound = dict(problems), [], _unsound(described)
    for table in tables:
        tests, table = _tests(table.lacking("description"), problems, calls_methods(table), unsound)
        if _UNSOUND in table.skipped:
            table = table.warning(
                f"{table.name}: the problems {listing(sorted(unsound))} get no tests, since their Test Case Status is "
                "not `All Good`: the tests under their ids may be another problem's. To use them all the same, set "
                "--columns test_case_status="
            )
        elif not tests:
            table = table.warning(
                f"{table.name} gave no tests. It names the problems {listing(dict.fromkeys(table.text('problem')))}, "
                f"and the course has {listing(problems)}: an id must match exactly."
            )
        if "expected" not in table.found:
            table = table.warning(
                f"{table.name} has no column 'expected', so the judge takes each test's answer from the reference "
                "solution. If it has one under another name, set --columns expected=NAME."
            )
        for problem, cases in tests.items():
            if problems[problem].tests not in ((), cases):
                raise UserError(f"{table.name} defines the tests of {problem!r} a second time. Keep one definition.")
            problems[problem] = dataclasses.replace(problems[problem], tests=cases)
        if calls_methods(table):
            programs = _programs(submissions)
            problems |= {name: _calling_its_method(problems[name], programs.get(name, [])) for name in tests}
            if unnamed := [name for name in tests if not problems[name].harness]:
                table = table.warning(
                    f"No program shows which method the tests of {listing(unnamed)} call. To judge these problems, "
                    'give each a harness such as {"function": "sum"} in a table of problems.'
                )
        noted.append(table)
    return problems, noted


def _unsound(described: Sequence[Table]) -> set[str]:
    """CodeWorkout's sheet of statements says whose tests were checked against them."""
    return {
        problem
        for table in described
        if "test_case_status" in table.found
        for problem, status in zip(table.text("problem"), table.text("test_case_status"), strict=True)
        if problem and plain_name(status) != "allgood"
    }


def _tests(
    table: Table, problems: dict[str, Problem], is_java: bool, unsound: set[str]
) -> tuple[dict[str, tuple[TestCase, ...]], Table]:
    tests: dict[str, dict[str, TestCase]] = {}
    reasons: list[str | None] = [None] * len(table)
    texts = [table.parse(column, _java if is_java else _lines) for column in ("input", "expected")]
    # pandas writes 7.0 for 7 in a column that has gaps.
    owners = [name if name in problems else (name or "").removesuffix(".0") for name in table.text("problem")]
    rows = zip(owners, table.whole_ids("test"), *texts, strict=True)
    for position, (problem, name, given, expected) in enumerate(rows):
        if problem not in problems:
            reasons[position] = "a test of a problem that the course does not have"
        elif problem in unsound:
            reasons[position] = _UNSOUND
        elif is_java and not expected and "expected" in table.found:
            reasons[position] = "a test without an expected value"
        else:
            cases = tests.setdefault(problem, {})
            name = name or str(len(cases) + 1)
            if name in cases:
                raise table.error(position, "test", f"two tests of {problem!r} are named {name!r}. Rename one.")
            if len(cases) == MAX_TESTS:
                raise table.error(position, "problem", f"{problem!r} has over {MAX_TESTS:,} tests. Keep fewer.")
            cases[name] = TestCase(name, given or "", (expected or "") if "expected" in table.found else None)
    return {problem: tuple(cases.values()) for problem, cases in tests.items()}, table.skipping(reasons)


def _lines(cell: object) -> str:
    return (text_of_test(cell) or "").replace("\r\n", "\n")


def _java(cell: object) -> str:
    """The dump's NULL is no value, unlike Java's null. A spreadsheet writes true as TRUE."""
    text = _lines(cell).strip()
    return {"NULL": "", "TRUE": "true", "FALSE": "false"}.get(text, text)


def _programs(submissions: Table) -> dict[str | None, list[str]]:
    programs: dict[str | None, list[str]] = {}
    for problem, code in zip(submissions.text("problem"), submissions.cells("code"), strict=True):
        if isinstance(code, str) and len(programs.setdefault(problem, [])) < _PROGRAMS_SURVEYED:
            programs[problem].append(code)
    return programs


def _calling_its_method(problem: Problem, programs: list[str]) -> Problem:
    method = _most_declared(filter(None, [problem.starter, problem.reference, *programs]))
    harness = problem.harness or (json.dumps({"function": method}) if method else None)
    return dataclasses.replace(problem, language=problem.language or "java", harness=harness)


def _most_declared(programs: Iterable[str]) -> str | None:
    """The table does not name the method, but every program has it. Of two that all have, it is mostly the first."""
    declared: Counter[str] = Counter()
    first: Counter[str] = Counter()
    for program in programs:
        methods = [name for name in _JAVA_METHOD.findall(program) if name not in _NOT_METHODS]
        declared.update(set(methods))
        first.update(methods[:1])
    return max(declared, key=lambda name: (declared[name] + first[name], name), default=None)
