"""A course as plain tables: one of submissions and, optionally, one of problems."""

import dataclasses
import json
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from hf_okt.core import cells
from hf_okt.core.errors import UserError, listing
from hf_okt.core.files import Files
from hf_okt.core.tables import TABLE_SUFFIXES, Source, Table, check_mapping, read_table
from hf_okt.core.times import read_times
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, Problem
from hf_okt.courses.outcomes import read_outcomes, read_scores
from hf_okt.courses.problems import read_problems

_PROBLEM_NAMES = ("problem_id", "exercise", "exercise_id", "task", "task_id", "question_id")
_ABOUT_A_PROBLEM = {
    "statement": ("prompt", "requirement", "problem_statement"),
    "language": ("programming_language",),
    "test_cases": (),
    "harness": (),
    "starter": ("starter_code",),
    "reference": ("reference_solution",),
}
SUBMISSION_NAMES = {
    "student": ("student_id", "subject_id", "user_id", "user", "username"),
    "problem": _PROBLEM_NAMES,
    "code": ("source_code", "program"),
    "submission": ("submission_id",),
    "time": ("server_timestamp", "timestamp", "submitted_at", "submission_time", "datetime", "date"),
    "row_order": (),
    "order_scope": (),
    "score": ("grade", "points", "correct", "is_correct", "passed", "pass", "pass/fail"),
    "max_score": ("max_points",),
    "tests": ("test_outcomes", "test_results", "outcomes"),
    "embedding": (),
    "term": ("term_id", "semester", "cohort"),
    **_ABOUT_A_PROBLEM,
}
PROBLEM_NAMES = {
    "problem": (*_PROBLEM_NAMES, "id"),
    **_ABOUT_A_PROBLEM,
    "statement": (*_ABOUT_A_PROBLEM["statement"], "description"),
    "test_cases": ("tests",),
    "reference": (*_ABOUT_A_PROBLEM["reference"], "solution"),
}


def recognises(files: Files) -> bool:
    return bool(_tables_named("submissions", files))


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Read `submissions.*`, and the `problems.*` beside it, from a folder or an archive."""
    submissions = _only(_tables_named("submissions", files), files)
    if submissions is None:
        raise UserError(f"{files.path} holds no submissions.csv or other table of that name. Give the table itself.")
    problems = _only([path for path in _tables_named("problems", files) if path.parent == submissions.parent], files)
    problems_source = files.source(str(problems)) if problems else None
    course = read_sources(files.source(str(submissions)), problems_source, arguments, str(files.path))
    if deeper := [str(path) for path in _tables_named("submissions", files) if path != submissions]:
        course.warnings.append(f"{files.path}: only {submissions} was read, not {listing(deeper)}.")
    return course


def read_sources(submissions: Source, problems: "Source | None", arguments: ReadingArguments, name: str) -> Course:
    tables = _read_tables(submissions, problems, arguments, name)
    check_mapping(arguments.columns, list(SUBMISSION_NAMES), tables)
    return _course(tables, arguments, name)


def course_from_frames(
    submissions: pd.DataFrame, problems: pd.DataFrame | None, arguments: ReadingArguments, name: str
) -> Course:
    """Read tables that may bear either our column names or those of `arguments.columns`."""
    return _course(_read_tables(submissions, problems, arguments, name), arguments, name)


def course_to_frame(course: Course) -> pd.DataFrame:
    """One table that reads back to the same course from JSON Lines or Parquet. Its cells are plain Python values.

    A problem is described on its first row. One without submissions gets a row at the end, with no student.
    """
    rows = course.submissions.rename(columns={} if course.timed else {"time": "row_order"}).to_dict("records")
    undescribed = dict(course.problems)
    for row in rows:
        if problem := undescribed.pop(row["problem"], None):
            row.update(_description(problem))
    frame = pd.DataFrame([*rows, *map(_description, undescribed.values())], dtype=object)
    frame = frame.where(frame.notna(), None)
    return frame[[column for column in frame if column == "code" or frame[column].notna().any()]]


def _description(problem: Problem) -> dict[str, str | None]:
    fields = dataclasses.asdict(problem)
    problem_id, tests = fields.pop("id"), fields.pop("tests")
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


def _read_tables(submissions: Source, problems: "Source | None", arguments: ReadingArguments, name: str) -> list[Table]:
    mapping, encoding = arguments.columns, arguments.encoding
    required = ("student", "problem", "code")
    tables = [read_table(submissions, SUBMISSION_NAMES, required, mapping=mapping, encoding=encoding, name=name)]
    if problems is not None:
        name = f"the problems of {name}"
        tables.append(read_table(problems, PROBLEM_NAMES, ["problem"], mapping=mapping, encoding=encoding, name=name))
    return tables


def _course(tables: list[Table], arguments: ReadingArguments, name: str) -> Course:
    table = _submission_rows(tables[0])
    skipped = table.skipped.copy()
    for other in tables[1:]:
        skipped += other.skipped + Counter({"a row of the problems table has no id": other.text("problem").count(None)})
    outcomes, problems = read_outcomes(table, read_problems(tables, arguments.language))
    times, timed = _times(table, arguments.date_format)
    scores, score_warnings = read_scores(table, arguments.max_score)
    columns: dict[str, list[Any]] = {
        **{column: table.text(column) for column in ("submission", "student", "problem", "term", "order_scope")},
        "code": table.parse("code", cells.verbatim),
        "time": times,
        "score": scores,
        "tests": outcomes,
        "embedding": _embeddings(table),
    }
    submissions = pd.DataFrame({column: pd.Series(values, dtype=object) for column, values in columns.items()})
    warnings = [warning for each in (table, *tables[1:]) for warning in each.warnings] + score_warnings
    if unstated := [problem.id for problem in problems.values() if problem.statement == problem.id]:
        warnings.append(f"The problems {listing(unstated)} have no statement, so their ids stand in for one.")
    if missing := submissions["code"].isna().sum():
        warnings.append(f"Code is missing from {missing:,} of the submissions. Their outcomes still count.")
    return Course(name, "tables", submissions, problems, timed, skipped, warnings)


def _submission_rows(table: Table) -> Table:
    """Leave out the rows that have no student or no problem. Those that only describe a problem are no loss."""
    kept: list[int] = []
    left_out: dict[str, list[int]] = {}
    rows = zip(table.text("student"), table.text("problem"), table.cells("statement"), strict=True)
    work = [table.cells(column) for column in ("code", "score", "tests", "time")]
    for position, (student, problem, statement) in enumerate(rows):
        if student and problem:
            kept.append(position)
        elif not (problem and statement and all(column[position] is None for column in work)):
            left_out.setdefault("no problem id" if student else "no student id", []).append(table.row_numbers[position])
    if not kept:
        raise UserError(f"{table.name} has no row with both a student and a problem. Check --columns.")
    skipped = table.skipped + Counter({reason: len(numbers) for reason, numbers in left_out.items()})
    warnings = [
        f"{table.name}: the {table.unit}s {listing(numbers)} have {reason}, and were left out."
        for reason, numbers in left_out.items()
    ]
    return dataclasses.replace(table.take(kept), skipped=skipped, warnings=table.warnings + warnings)


def _times(table: Table, date_format: str | None) -> tuple[list[float | None], bool]:
    """Each row's time, and whether times compare across students."""
    for column in ("time", "row_order"):
        times = read_times(table, column, date_format) if column == "time" else table.numbers(column)
        if None not in times:
            return times, column == "time"
        if any(time is not None for time in times):
            message = f"it is empty. Fill it in, remove the row, or go by the order of rows with --columns {column}="
            raise table.error(times.index(None), column, message)
    return list(range(len(table))), False


def _embeddings(table: Table) -> list[list[float] | None]:
    vectors = table.parse("embedding", _vector)
    size = next((len(vector) for vector in vectors if vector), 0)
    for position, vector in enumerate(vectors):
        if vector and len(vector) != size:
            message = f"{len(vector)} numbers, where earlier rows have {size}. Give vectors of one length."
            raise table.error(position, "embedding", message)
    return vectors


def _vector(cell: object) -> list[float] | None:
    given = cells.structure(cell)
    if given is None:
        return None
    try:
        vector = np.asarray(given, dtype=float)
        if vector.ndim == 1 and np.isfinite(vector).all():
            return vector.tolist() or None
    except (TypeError, ValueError, OverflowError):
        pass
    raise cells.CellError(f"{cells.shown(cell)} is not a list of finite numbers. Write it like [0.25, -1.5].")
