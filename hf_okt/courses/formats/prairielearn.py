"""PrairieLearn's download of an assessment's submissions, `*_all_submissions.csv`."""

import base64
from collections.abc import Sequence
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.failures import COMPILE, TIMEOUT
from hf_okt.courses.reader_parts.joining import for_each_author, joined
from hf_okt.courses.reader_parts.logged_tests import with_results
from hf_okt.courses.reader_parts.programs import Programs
from hf_okt.courses.reader_parts.results import Result, as_list, as_object, read_result, said_in

NAME, DOWNLOAD = "PrairieLearn", "*_all_submissions.csv"
# `Max points` is left out: it is the question's weight, and `Score` is a share already.
_NAMES = {
    "student": ("uid",),
    "usernames": (),
    "role": (),
    "problem": ("question", "qid"),
    "submission": ("submission_id",),
    "time": ("submission_date",),
    "submitted_answer": (),
    "score": (),
    "feedback": (),
    "term": (),
}
_GRADER_FAULT = "Internal Grading Error"
_STAFF = {"staff", "instructor", "ta", "superuser"}


def read_download(source: Source, arguments: ReadingArguments, name: str | None = None) -> Table:
    required = ("problem", "time", "submitted_answer")
    return read_table(source, _NAMES, required, mapping=arguments.columns, encoding=arguments.encoding, name=name)


def course_of(tables: Sequence[Table], about: Sequence[Table], arguments: ReadingArguments, name: str) -> Course:
    check_columns(arguments, _NAMES, [*tables, *about])
    programs = Programs(arguments, name)
    table = joined([_submissions(table, programs) for table in tables], name).warning(*programs.warnings())
    table = with_results(table, table.cells("feedback"), "Feedback").lacking("feedback")
    if not len(table):
        raise UserError(f"{name} has no student's submission with code, only {listing(table.skipped)}. Give another.")
    return course_from_tables(table, about, arguments, name, "prairielearn")


def _submissions(table: Table, programs: Programs) -> Table:
    table = table.without(
        ["by course staff" if (role or "").lower() in _STAFF else None for role in table.text("role")]
    )
    if "submission" in table.found:
        table = table.having("submission", table.whole_ids("submission"))
    uploads = [files or {} for files in table.parse("submitted_answer", _files)]
    submitted = [programs.of_contents(files, table.where(position)) for position, files in enumerate(uploads)]
    table = programs.add_to(table, submitted, table.found["submitted_answer"])
    table = _graded(table.without(["an answer without code" if code is None else None for code in table.cells("code")]))
    if "student" not in table.found:
        groups = [group or [None] for group in table.parse("usernames", _members)]
        table = for_each_author(table, groups, table.found.get("usernames", "UID"))
    return table.lacking("usernames", "submitted_answer")


def _graded(table: Table) -> Table:
    """Make `feedback` the external grader's result, and leave out what was not graded."""
    reports = table.parse("feedback", _report)
    results = [report if isinstance(report, Result) else Result() for report in reports]
    table = table.having("feedback", results, table.found.get("feedback", "Feedback"))
    given = zip(table.cells("score"), results, strict=True)
    scores = [result.points if cells.is_absent(cell) else cell for cell, result in given]
    table = table.having("score", scores, table.found.get("score", "Feedback"))
    rows = list(zip(table.text("problem"), scores, reports, strict=True))
    graded = {problem for problem, score, _ in rows if score is not None}

    def reason(problem: str | None, score: object, report: object) -> str | None:
        if report == _GRADER_FAULT and score is None:
            return "the grader failed"
        return "saved, not graded" if score is None and problem in graded else None

    return table.without([reason(*row) for row in rows])


def _report(cell: object) -> Result | str | None:
    """What timed out has failed, and so has what is not gradable, as a syntax error is."""
    feedback = cells.structure(cell)
    if not isinstance(feedback, dict):
        return None
    if feedback.get("timedOut") is True:
        return Result((), 0, TIMEOUT, said_in(feedback), crashed=True)
    if not isinstance(report := feedback.get("results"), dict):
        return _GRADER_FAULT if feedback.get("succeeded") is False else None
    result = read_result(report, "points", "max_points")
    if [test.name for test in result.tests] == [_GRADER_FAULT]:
        return _GRADER_FAULT
    if report.get("gradable") is False:
        return result._replace(points=0, error=result.error or COMPILE)
    return result._replace(points=cells.number(report.get("score"), {"."}))


def _files(cell: object) -> dict[str, bytes]:
    answer = cells.structure(cell)
    if not isinstance(answer, dict):
        return {}
    # Questions of version 2 hold one file, without its name.
    files = [{"name": "answer", "contents": answer["fileData"]}] if answer.get("fileData") else answer.get("_files")
    given = [file for file in map(as_object, as_list(files)) if file.get("contents") is not None]
    return {cells.verbatim(file.get("name")): _decoded(file["contents"]) for file in given}


def _decoded(contents: Any) -> bytes:
    try:
        return base64.b64decode("".join(cells.verbatim(contents).split()), validate=True)
    except ValueError:
        raise CellError(f"{shown(contents)} is not a file in Base64. If it is cut off, export it again.") from None


def _members(cell: object) -> list[str | None]:
    return [cells.text(member) for member in as_list(cells.structure(cell))]
