"""An nbgrader course: the notebooks in `submitted/` and in the exchange, with the grades of `gradebook.db`."""

import dataclasses
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.sheet import Skipped
from hf_okt.core.tables.table import Table, frame_of
from hf_okt.core.tables.times import read_times
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.formats.nbgrader.gradebook import GRADEBOOK, Gradebook, read_gradebook
from hf_okt.courses.formats.nbgrader.notebooks import Exercise, read_notebook
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.problem_files import problem_tables

_SUBMITTED = re.compile(
    r"(?P<root>(.*/)?)submitted/(?P<student>[^/]+)/(?P<assignment>[^/]+)/(?P<notebook>[^/]+)\.ipynb"
)
# Windows has no colons in a name, so the folder's own timestamp.txt gives the time.
_EXCHANGED = re.compile(
    r"(.*/)?(?P<student>[^/+]+)\+(?P<assignment>[^/+]+)\+(?P<time>\d{4}-[^/+]+)(\+[^/]*)?/(?P<notebook>[^/]+)\.ipynb"
)
_ORIGINS = {
    "student": "the student's folder",
    "problem": "assignment/notebook/grade_id",
    "time": "timestamp.txt",
    "code": "the solution cell",
    "likely_statement": "the text above it",
    "likely_language": "the notebook's kernel",
    **dict.fromkeys(("score", "max_score", "tests"), GRADEBOOK),
    **dict.fromkeys(("error", "message"), "autograded/"),
}


class _Attempt(NamedTuple):
    file: str
    student: str
    notebook: str
    """`assignment/notebook`."""
    time: Any
    root: str | None
    """The course's folder, for an attempt in `submitted/`."""


def markers(files: Files) -> list[str]:
    """A name in the folder of each course or exchange."""
    found = (match for match in map(_match, files) if match)
    folders = (match.groupdict().get("root", match[1]) or "" for match in found)
    return [f"{folder}{GRADEBOOK}" for folder in dict.fromkeys(folders)]


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Each solution cell is a problem, whose tests are the test cells that follow it."""
    name = str(files.path)
    if not (found := [match for match in map(_match, files) if match]):
        raise UserError(f"{name} holds no submitted/STUDENT/ASSIGNMENT/*.ipynb. Give the folder of an nbgrader course.")
    about = problem_tables(arguments, files, {folder for at in markers(files) for folder in PurePosixPath(at).parents})
    attempts, skipped = _attempts(files, found, arguments)
    gradebook = read_gradebook(files)
    notebooks = {attempt: read_notebook(files, attempt.file, arguments.encoding) for attempt in attempts}
    unread = [attempt.file for attempt, exercises in notebooks.items() if not exercises]
    skipped.append(Skipped("a notebook that is damaged or has no solution cell", name, "file", unread))
    rows = list(_rows(files, notebooks, gradebook, arguments.encoding))
    if not rows:
        raise UserError(f"{name}: the notebooks {listing(unread)} are damaged or have no solution cell of code.")
    columns = {column: [row[column] for row in rows] for column in rows[0]}
    places = columns.pop("file")
    table = Table(name, frame_of(columns), {column: _ORIGINS[column] for column in columns}, places, "file", skipped)
    if not gradebook:
        table = table.warning(
            f"{name} has no {GRADEBOOK} with grades, so there are no outcomes. Give the whole course."
        )
    check_columns(arguments, [], [table, *about])
    return course_from_tables(table, about, dataclasses.replace(arguments, date_format=None), name, "nbgrader")


def _match(name: str) -> re.Match[str] | None:
    return _SUBMITTED.fullmatch(name) or _EXCHANGED.fullmatch(name) if name.endswith(".ipynb") else None


def _attempts(
    files: Files, found: list[re.Match[str]], arguments: ReadingArguments
) -> tuple[list[_Attempt], list[Skipped]]:
    """The attempt in `submitted/` is also in the exchange, and counts once."""
    stamps = []
    for match in found:
        place = f"{posixpath.dirname(match[0])}/timestamp.txt"
        if place in files:
            files.check_inside(place, "")
        stamp = files.text(place, arguments.encoding).strip("\ufeff \r\n") if place in files else None
        stamps.append(stamp or match.groupdict().get("time"))
    places = [match[0] for match in found]
    table = Table(str(files.path), frame_of({"time": stamps}), {"time": "timestamp.txt"}, places, "file")
    times = read_times(table, "time", arguments.date_format)
    kept: dict[tuple[Any, ...], _Attempt] = {}
    reasons = defaultdict(list)
    for match, time in sorted(zip(found, times, strict=True), key=lambda pair: pair[0].re is _EXCHANGED):
        notebook = f"{match['assignment']}/{match['notebook']}"
        attempt = _Attempt(match[0], match["student"], notebook, time, match.groupdict().get("root"))
        if time is None and any(stamps):
            reasons["no timestamp.txt beside the notebook"].append(attempt.file)
        elif kept.setdefault((attempt.student, notebook, time), attempt) is not attempt:
            reasons["a copy of another attempt"].append(attempt.file)
    return list(kept.values()), [Skipped(reason, table.name, "file", own) for reason, own in reasons.items()]


def _rows(
    files: Files, notebooks: dict[_Attempt, list[Exercise]], gradebook: Gradebook, encoding: str
) -> Iterator[dict[str, Any]]:
    graded_cells = _graded_cells(notebooks)
    for attempt, exercises in notebooks.items():
        grades = gradebook.grades(attempt.student, attempt.notebook, attempt.time, attempt.root is not None)
        run = f"{attempt.root}autograded/{attempt.student}/{attempt.notebook}.ipynb"
        ran = {each.name: each for each in read_notebook(files, run, encoding)} if grades and run in files else {}
        for exercise in exercises:
            own = {cell: grades[cell] for cell in graded_cells[attempt.notebook, exercise.name] if cell in grades}
            full, as_run = sum(grade.full for grade in own.values()), ran.get(exercise.name)
            yield {
                "file": attempt.file,
                "student": attempt.student,
                "problem": f"{attempt.notebook}/{exercise.name}",
                "time": attempt.time,
                "code": exercise.code,
                "likely_statement": exercise.statement,
                "likely_language": exercise.language,
                "score": sum(grade.points for grade in own.values()) if full else None,
                "max_score": full or None,
                "tests": {cell: grade.outcome for cell, grade in own.items() if cell not in exercise.solutions} or None,
                "error": as_run.error if as_run else None,
                "message": as_run.message if as_run else None,
            }


def _graded_cells(notebooks: dict[_Attempt, list[Exercise]]) -> dict[tuple[str, str], list[str]]:
    """By notebook and exercise. Students delete and move cells, so a test goes with what it follows most often."""
    votes = Counter(
        (attempt.notebook, cell, exercise.name)
        for attempt, exercises in notebooks.items()
        for exercise in exercises
        for cell in exercise.graded
    )
    owners = {(notebook, cell): name for (notebook, cell, name), _ in reversed(votes.most_common())}
    cells = defaultdict(list)
    for (notebook, cell), name in owners.items():
        cells[notebook, name].append(cell)
    return cells
