"""PrairieLearn's download of an assessment's submissions, `*_all_submissions.csv`."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.columns import MissingColumns
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.autograders import as_list, as_object, read_result
from hf_okt.courses.reader_parts.joining import for_each_author, joined, with_programs, with_terms
from hf_okt.courses.reader_parts.problem_files import is_problem_file, problem_tables
from hf_okt.courses.reader_parts.programs import Programs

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
_SUFFIXES = (".csv", ".tsv", ".xlsx")
_STAFF = {"staff", "instructor", "ta", "superuser"}


class NotPrairieLearn(UserError):
    """Only its columns tell such a table, so reading is the way to recognise it."""


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Every table in the folder that has PrairieLearn's columns, whatever its name."""
    names = [name for name in files if name.lower().endswith(_SUFFIXES) and not is_problem_file(name)]
    tables = {}
    for name in names:
        with suppress(MissingColumns):
            tables[name] = _table(files.source(name), arguments)
    if not tables:
        raise NotPrairieLearn(f"{files.path} holds no table of PrairieLearn's. Download *_all_submissions.csv.")
    about = problem_tables(arguments, files, {folder for name in tables for folder in PurePosixPath(name).parents})
    course = _course(with_terms(tables, arguments.columns), about, arguments, str(files.path))
    if others := [name for name in names if name not in tables]:
        course.warnings.append(f"{files.path}: {listing(others)} lack PrairieLearn's columns, and were not read.")
    return course


def read_source(source: Source, arguments: ReadingArguments, name: str) -> Course:
    return _course([_table(source, arguments, name)], problem_tables(arguments), arguments, name)


def _table(source: Source, arguments: ReadingArguments, name: str | None = None) -> Table:
    required = ("problem", "time", "submitted_answer")
    return read_table(source, _NAMES, required, mapping=arguments.columns, encoding=arguments.encoding, name=name)


def _course(tables: Sequence[Table], about: Sequence[Table], arguments: ReadingArguments, name: str) -> Course:
    check_columns(arguments, _NAMES, [*tables, *about])
    programs = Programs(arguments, name)
    table = joined([_submissions(table, programs) for table in tables], name).warning(*programs.warnings())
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
    submitted = [
        programs.join({name: len(content) for name, content in files.items()}, files.__getitem__, table.where(position))
        for position, files in enumerate(uploads)
    ]
    table = with_programs(table, submitted, table.found["submitted_answer"])
    table = _graded(table.without(["an answer without code" if code is None else None for code, _ in submitted]))
    if "student" not in table.found:
        groups = [group or [None] for group in table.parse("usernames", _members)]
        table = for_each_author(table, groups, table.found.get("usernames", "UID"))
    return table.lacking("usernames", "submitted_answer", "feedback")


def _graded(table: Table) -> Table:
    """Add the external grader's outcomes, and leave out drafts."""
    reports = [report or (None, None) for report in table.parse("feedback", _report)]
    table = table.having("tests", [outcomes for outcomes, _ in reports], table.found.get("feedback", "Feedback"))
    given = zip(table.cells("score"), reports, strict=True)
    scores = [score if cells.is_absent(cell) else cell for cell, (_, score) in given]
    table = table.having("score", scores, table.found.get("score", "Feedback"))
    rows = list(zip(table.text("problem"), scores, strict=True))
    graded = {problem for problem, score in rows if score is not None}
    return table.without(["saved, not graded" if score is None and name in graded else None for name, score in rows])


def _report(cell: object) -> tuple[dict[str, int | None] | None, float | None]:
    """The outcomes, and the score for a row that has none. What is not gradable, as a syntax error is, has failed."""
    feedback = cells.structure(cell)
    report = feedback.get("results") if isinstance(feedback, dict) else None
    if not isinstance(report, dict):
        return None, None
    result = read_result(report, "points", "max_points")
    return result.outcomes, 0 if report.get("gradable") is False else cells.number(report.get("score"), {"."})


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
