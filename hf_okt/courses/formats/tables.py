"""A course as plain tables: one of submissions and, optionally, one of problems."""

import dataclasses
import json
from contextlib import suppress
from pathlib import PurePosixPath

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.columns import MissingColumns, parse_mapping, plain_name
from hf_okt.core.tables.summaries import without_summaries
from hf_okt.core.tables.table import TABLE_SUFFIXES, Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, Problem
from hf_okt.courses.formats import per_test
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.problem_files import problem_tables
from hf_okt.courses.reader_parts.problems import ABOUT_A_PROBLEM, PROBLEM_ID_NAMES, PROBLEM_NAMES

_MORE_TIMES = ("created_at", "submission_timestamp", "submission_date", "submit_time", "submitted_on", "date_submitted")
_LAST_RESORTS = {"time": (_MORE_TIMES, "row_order"), "score": (("verdict",), "tests")}
"""Columns of these names are not read where the table has the other column, which says it more surely."""
SUBMISSION_NAMES = {
    "student": ("student_id", "subject_id", "user_id", "user", "username"),
    "problem": PROBLEM_ID_NAMES,
    "code": ("source_code", "program"),
    "submission": ("submission_id",),
    "time": ("server_timestamp", "timestamp", "submitted_at", "submission_time", "datetime", "date", *_MORE_TIMES),
    "date": (),
    "row_order": (),
    "order_scope": (),
    "score": ("grade", "points", "correct", "is_correct", "passed", "pass", "pass/fail", "verdict"),
    "max_score": ("max_points",),
    "tests": ("test_outcomes", "test_results", "outcomes"),
    "embedding": (),
    "problem_name": (),
    "student_name": (),
    "error": ("error_type", "error_kind"),
    "message": ("error_message",),
    "term": ("term_id", "semester", "cohort"),
    **ABOUT_A_PROBLEM,
}


def markers(files: Files) -> list[str]:
    return list(map(str, _tables_named("submissions", files)))


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Read `submissions.*`, and the tables of problems beside it, from a folder or an archive."""
    submissions = _only(_tables_named("submissions", files), files)
    if submissions is None:
        raise UserError(f"{files.path} holds no submissions.csv or other table of that name. Give the table itself.")
    _only([path for path in _tables_named("problems", files) if path.parent == submissions.parent], files)
    table = _of_either_shape(files.source(str(submissions)), arguments, str(files.path))
    if deeper := [str(path) for path in _tables_named("submissions", files) if path != submissions]:
        table = table.warning(f"{files.path}: only {submissions} was read, not {listing(deeper)}.")
    return _course(table, problem_tables(arguments, files, [submissions.parent]), arguments, str(files.path))


def read_source(submissions: Source, arguments: ReadingArguments, name: str) -> Course:
    return _course(_of_either_shape(submissions, arguments, name), problem_tables(arguments), arguments, name)


def course_from_frames(
    submissions: pd.DataFrame, problems: pd.DataFrame | None, arguments: ReadingArguments, name: str
) -> Course:
    """Read tables that may bear either our column names or those of `arguments.columns`."""
    table, about = _submissions(submissions, arguments, name), []
    if problems is not None:
        called = f"the problems of {name}"
        about.append(read_table(problems, PROBLEM_NAMES, ["problem"], mapping=arguments.columns, name=called))
    return course_from_tables(table, about, arguments, name)


def course_to_frame(course: Course) -> pd.DataFrame:
    """One table that reads back to the same course from JSON Lines or Parquet. Its cells are plain Python values.

    A problem is described on its first row. One without submissions gets a row at the end, with no student.
    """
    rows = course.submissions.rename(columns={} if course.timed else {"time": "row_order"}).to_dict("records")
    undescribed = dict(course.problems)
    for row in rows:
        if problem := undescribed.pop(row["problem"], None):
            row.update(_description(problem), problem_name=course.problem_names.get(problem.id))
    frame = pd.DataFrame([*rows, *map(_description, undescribed.values())], dtype=object)
    frame = frame.where(frame.notna(), None)
    return frame[[column for column in frame if column == "code" or frame[column].notna().any()]]


def _description(problem: Problem) -> dict[str, str | None]:
    fields = dataclasses.asdict(problem)
    problem_id, tests = fields.pop("id"), fields.pop("tests")
    fields["concepts"] = ", ".join(problem.concepts) or None
    return {"problem": problem_id, **fields, "test_cases": json.dumps(tests) if tests else None}


def _tables_named(stem: str, files: Files) -> list[PurePosixPath]:
    endings = tuple(f"/{stem}{suffix}" for suffix in TABLE_SUFFIXES)
    return [PurePosixPath(name) for name in files if f"/{name}".lower().endswith(endings)]


def _only(paths: list[PurePosixPath], files: Files) -> PurePosixPath | None:
    """The one that lies nearest the top."""
    depth = min((len(path.parts) for path in paths), default=0)
    nearest = [path for path in paths if len(path.parts) == depth]
    if len(nearest) > 1:
        raise UserError(f"{files.path} holds {listing(map(str, nearest))}. Keep one, or give one course's folder.")
    return nearest[0] if nearest else None


def _course(table: Table, about: list[Table], arguments: ReadingArguments, name: str) -> Course:
    check_columns(arguments, SUBMISSION_NAMES | per_test.NAMES, [table, *about])
    return course_from_tables(table, about, arguments, name, "per_test" if "test" in table.found else "tables")


def _of_either_shape(source: Source, arguments: ReadingArguments, name: str) -> Table:
    """One row for each submission, whether the table has that or one for each test."""

    def of_tests() -> Table:
        return _without_footer(per_test.read_rows(source, SUBMISSION_NAMES, arguments, name))

    if arguments.format == "per_test":
        return per_test.gathered(of_tests())
    try:
        plain = _without_footer(_submissions(source, arguments, name))
    except MissingColumns:
        with suppress(MissingColumns):
            if not arguments.format:
                return per_test.gathered(of_tests())
        raise
    if arguments.format or not per_test.may_be_per_test(plain, arguments):
        return plain
    rows = of_tests()
    # Where few submissions have several rows and no column holds a test's result, the column may name an exam.
    several = [len(own) > 1 for own in per_test.submissions_in(rows)]
    has_tests = any(several) if "result" in rows.found else 2 * sum(several) > len(several)
    is_per_test = "test" in parse_mapping(arguments.columns) or has_tests
    return per_test.gathered(rows) if is_per_test else plain


def _without_footer(table: Table) -> Table:
    """A last row such as `Exported on,2024-03-14` has nothing of a submission, and ids that no other row has."""
    table = without_summaries(table, ["student", "problem"], ["code"])
    *above, last = zip(table.cells("student"), table.cells("problem"), strict=True)
    is_bare = all(table.cells(column)[-1] is None for column in table.found.keys() - {"student", "problem"})
    is_new = all(student != last[0] and problem != last[1] for student, problem in above)
    return table.without([*[None] * len(above), "a footer"]) if above and all(last) and is_bare and is_new else table


def _submissions(source: Source, arguments: ReadingArguments, name: str) -> Table:
    mapping, encoding = arguments.columns, arguments.encoding
    required = ("student", "problem", "code")
    table = read_table(source, SUBMISSION_NAMES, required, mapping=mapping, encoding=encoding, name=name)
    for ours, (names, better) in _LAST_RESORTS.items():
        is_guess = ours not in parse_mapping(mapping) and plain_name(table.found.get(ours)) in map(plain_name, names)
        if is_guess and better in table.found:
            table = table.lacking(ours)
    return table
