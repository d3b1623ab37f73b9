"""Dodona's export of a series or a course: `info.csv`, beside a file for each submission."""

import posixpath
from pathlib import PurePosixPath

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.columns import MissingColumns
from hf_okt.core.tables.table import TABLE_SUFFIXES, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.joining import joined, with_terms
from hf_okt.courses.reader_parts.problem_files import problem_tables
from hf_okt.courses.reader_parts.programs import Program, Programs

_NAMES = {
    "filename": (),
    "student": ("id",),
    "problem": ("exercise_id",),
    "submission": ("submission_id",),
    "time": ("created_at",),
    "score": ("status",),
    "term": (),
}
_REQUIRED = ("filename", "student", "problem", "submission")
_INFO = tuple(f"/info{suffix}" for suffix in TABLE_SUFFIXES)


def markers(files: Files) -> list[str]:
    """Only its columns tell this table from any other of that name."""
    names = (name for name in files if f"/{name}".lower().endswith(_INFO))
    return [name for name in names if _is_dodonas(files, name)]


def read(files: Files, arguments: ReadingArguments) -> Course:
    name = str(files.path)
    if not (exports := markers(files)):
        raise UserError(f"{name} holds no info.csv with Dodona's columns. Export again, with the CSV file included.")
    programs = Programs(arguments, name, chosen=True)
    tables = {info: _export(files, info, programs, arguments) for info in exports}
    about = problem_tables(arguments, files, {folder for info in exports for folder in PurePosixPath(info).parents})
    check_columns(arguments, _NAMES, [*tables.values(), *about])
    table = joined(with_terms(tables, arguments.columns), name).warning(*programs.warnings())
    return course_from_tables(table, about, arguments, name, "dodona")


def _is_dodonas(files: Files, name: str) -> bool:
    for encoding in ("latin-1", "utf-16"):  # Any bytes are Latin-1, and the columns' names are plain letters.
        try:
            read_table(files.source(name), _NAMES, _REQUIRED, encoding=encoding)
        except MissingColumns:
            return False
        except UserError:
            continue
        return True
    return b"exercise_id" in files[name][:1000]  # Reading it will name the fault.


def _export(files: Files, info: str, programs: Programs, arguments: ReadingArguments) -> Table:
    mapping, root = arguments.columns, info[: info.rfind("/") + 1]
    table = read_table(files.source(info), _NAMES, _REQUIRED, mapping=mapping, encoding=arguments.encoding)
    for column in ("student", "problem", "submission"):
        table = table.having(column, table.whole_ids(column))
    reasons: list[str | None] = []
    seen = set()
    for submission in table.cells("submission"):
        again = "listed again, under another series" if submission in seen else None
        reasons.append(again if submission else "a student who submitted nothing")
        seen.add(submission)
    table = table.without(reasons)
    places = [root + (name or "") for name in table.text("filename")]
    if lost := [place for place in places if place not in files]:
        table = table.warning(f"{table.name} lists files that the export lacks: {listing(lost)}.")
    submitted = [
        programs.of_folder(files, {posixpath.basename(place): place}, root, f"{files.path}: {place}")
        if place in files
        else Program()
        for place in places
    ]
    return programs.add_to(table, submitted, "the file of filename").lacking("filename")
