"""Downloads that are one table each, and that only their columns tell apart: PrairieLearn's and CodeRunner's."""

from contextlib import suppress
from pathlib import PurePosixPath

from hf_okt.core.errors import listing
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.columns import MissingColumns
from hf_okt.core.tables.table import Source
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.formats import coderunner, prairielearn
from hf_okt.courses.reader_parts.joining import with_terms
from hf_okt.courses.reader_parts.problem_files import is_problem_file, is_sheet, problem_tables

SYSTEMS = {"prairielearn": prairielearn, "coderunner": coderunner}


def read_folder(format: str, files: Files, arguments: ReadingArguments) -> Course:
    """Every table in the folder that has the system's columns, whatever its name."""
    system, tables = SYSTEMS[format], {}
    names = [name for name in files if is_sheet(name) and not is_problem_file(name)]
    for name in names:
        with suppress(MissingColumns):
            tables[name] = system.read_download(files.source(name), arguments)
    if not tables:
        raise MissingColumns(f"{files.path} holds no table of {system.NAME}'s. Download {system.DOWNLOAD}.")
    about = problem_tables(arguments, files, {folder for name in tables for folder in PurePosixPath(name).parents})
    course = system.course_of(with_terms(tables, arguments.columns), about, arguments, str(files.path))
    if others := [name for name in names if name not in tables]:
        course.warnings.append(f"{files.path}: {listing(others)} lack {system.NAME}'s columns, and were not read.")
    return course


def read_one(format: str, source: Source, arguments: ReadingArguments, name: str) -> Course:
    system = SYSTEMS[format]
    return system.course_of([system.read_download(source, arguments, name)], problem_tables(arguments), arguments, name)
