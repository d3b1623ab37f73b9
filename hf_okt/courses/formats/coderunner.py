"""Moodle CodeRunner's download of a quiz's attempts, which has one row for each variable of a step."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.writing import unguarded
from hf_okt.core.tables import cells
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.failures import COMPILE
from hf_okt.courses.reader_parts.joining import joined
from hf_okt.courses.reader_parts.logged_tests import with_results
from hf_okt.courses.reader_parts.php_values import read_php
from hf_okt.courses.reader_parts.results import LoggedTest, Result, first_failure

NAME, DOWNLOAD = "CodeRunner", "a quiz's attempts with its script downloadquizattempts.php"
_NAMES = {
    "student": ("email", "hashed_email"),
    "problem": ("qname",),
    "submission": ("attemptstepid",),
    "time": ("timestamp",),
    "likely_statement": ("questionsummary",),
    "quizattemptid": (),
    "slot": (),
    "fraction": (),
    "qasdname": (),
    "value": (),
    "term": (),
}
_SYNTAX_ERROR, _FAULTS_OF_THE_SERVER = 2, (3, 4)
_RUN_ERROR = re.compile(r"\*\*\*[A-Za-z ]{1,40}\*\*\*")


class _Step(NamedTuple):
    """A reason says why it is no submission. `result` is None where its outcome cannot be read."""

    reason: str | None
    code: Any = None
    score: Any = None
    result: Result | None = None


def read_download(source: Source, arguments: ReadingArguments, name: str | None = None) -> Table:
    required = ("submission", "qasdname", "value", "student", "problem", "time")
    return read_table(source, _NAMES, required, mapping=arguments.columns, encoding=arguments.encoding, name=name)


def course_of(tables: Sequence[Table], about: Sequence[Table], arguments: ReadingArguments, name: str) -> Course:
    check_columns(arguments, _NAMES, [*tables, *about])
    table = joined(list(map(_submissions, tables)), name)
    if not len(table):
        raise UserError(
            f"{name} has no answer that CodeRunner has graded, only {listing(table.skipped)}. Give another."
        )
    table = with_results(table, table.cells("value"), "_testoutcome").lacking("value")
    return course_from_tables(table, about, arguments, name, "coderunner")


def _submissions(table: Table) -> Table:
    """The first row of each step stands for it. An answer may be graded in a later step, when the quiz is finished."""
    table = table.having("submission", table.whole_ids("submission"))
    rows = defaultdict(list)
    for position, step in enumerate(table.cells("submission")):
        rows[step or ""].append(position)
    # Moodle puts a quote before whatever a spreadsheet would take for a formula.
    names, values = ([unguarded(cell) for cell in column] for column in (table.text("qasdname"), table.cells("value")))
    attempts = list(zip(*map(table.text, ("student", "quizattemptid", "slot", "problem")), strict=True))
    fractions, ungraded, steps = table.cells("fraction"), {}, {}
    reasons: list[str | None] = [None] * len(table)
    for step_id in sorted(rows, key=lambda step_id: (len(step_id), step_id)):
        first, variables = rows[step_id][0], {names[position]: values[position] for position in rows[step_id]}
        if "answer" in variables:
            ungraded[attempts[first]] = variables["answer"] or ""
        step = _step(variables if step_id else {}, ungraded.get(attempts[first]), fractions[first])
        if step.reason:
            for position in rows[step_id]:
                reasons[position] = step.reason
        else:
            steps[first] = step
            del ungraded[attempts[first]]
    table = table.skipping(reasons).take(list(steps))
    if unread := [row for row, step in zip(table.row_numbers, steps.values(), strict=True) if step.result is None]:
        table = table.warning(
            f"{table.name}: the _testoutcome of {len(unread):,} steps ({table.unit}s {listing(unread)}) cannot be "
            "read, so they have no outcomes. A spreadsheet cuts and changes long cells: use the file as downloaded."
        )
    table = table.having("code", [step.code for step in steps.values()], "the value of answer")
    table = table.having("score", [step.score for step in steps.values()], "-_rawfraction")
    table = table.having("value", [step.result or Result() for step in steps.values()])
    return table.lacking("quizattemptid", "slot", "fraction", "qasdname")


def _step(variables: dict[str | None, Any], answer: Any, fraction: Any) -> _Step:
    if "_testoutcome" not in variables and "-_rawfraction" not in variables:
        return _Step("not graded by CodeRunner" if "answer" in variables else "a step without an answer")
    outcome = _outcome(variables.get("_testoutcome"))
    if outcome.get("isprecheck") or "-precheck" in variables:
        return _Step("a precheck")
    if outcome.get("status") in _FAULTS_OF_THE_SERVER:
        return _Step("the grader failed")
    if answer is None:
        return _Step("an answer that was graded before")
    result = _result(outcome) if outcome else None
    scores = (variables.get("-_rawfraction"), result and result.points, fraction)
    return _Step(None, answer, next((score for score in scores if not cells.is_absent(score)), None), result)


def _outcome(cell: object) -> dict[str, Any]:
    """Line ends may have changed on the way, and with them the lengths that PHP states."""
    text = cell if isinstance(cell, str) else ""
    unix = text.replace("\r\n", "\n")
    for spelling in dict.fromkeys([text, unix, unix.replace("\n", "\r\n")]):
        with suppress(ValueError):
            if isinstance(outcome := read_php(spelling.strip()), dict):
                return outcome
    return {}


def _result(outcome: dict[str, Any]) -> Result:
    if outcome.get("status") == _SYNTAX_ERROR:
        return Result((), 0, COMPILE, str(outcome.get("errormessage") or "") or None, crashed=True)
    listed = outcome.get("testresults")
    listed = listed if isinstance(listed, list) else []
    if listed and all(isinstance(row, list) for row in listed):  # A combinator grader gives a table with a header.
        listed = [dict(zip((str(name).lower() for name in listed[0]), row, strict=False)) for row in listed[1:]]
    runs = [run for run in listed if isinstance(run, dict) and "iscorrect" in run]
    tests = [LoggedTest("", int(run["iscorrect"] in (1, "1"))) for run in runs]
    outputs = (str(run.get("got")) for run, test in zip(runs, tests, strict=True) if not test.outcome)
    crashes = [output[mark.start() :] for output in outputs if (mark := _RUN_ERROR.search(output))]
    return Result(tests, _share(outcome.get("actualmark"), outcome.get("maxpossmark")), **first_failure(crashes))


def _share(earned: object, full: object) -> float | None:
    if isinstance(earned, int | float) and isinstance(full, int | float) and 0 <= earned <= full and full > 0:
        return earned / full
    return None
