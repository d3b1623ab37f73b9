"""Recognise a course's format and call its reader."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.core.files import Files, is_archive
from hf_okt.courses import cpack, introclass, tables
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course

if TYPE_CHECKING:
    from datasets import Dataset

# The particular formats come first, since a data set's folder may also hold a table named submissions.
_READERS = {"cpack": cpack, "introclass": introclass, "tables": tables}


def read_course(arguments: ReadingArguments, table: "pd.DataFrame | Dataset | None" = None) -> Course:
    """Read `table` if one is given, else `arguments.data`."""
    if arguments.format not in (None, *_READERS):
        raise UserError(f"--format {arguments.format} is unknown. Choose from {', '.join(_READERS)}.")
    if table is not None:
        return tables.read_sources(table, None, arguments, f"the {type(table).__name__}")
    if not arguments.data:
        raise UserError("--data is missing. Give a course's file, folder or archive, or try --data simulated.")
    path = Path(arguments.data).expanduser()
    if not path.exists():
        if arguments.data == "simulated":
            from hf_okt.courses.simulated import simulate_course

            return simulate_course()
        raise UserError(f"--data {arguments.data} does not exist. Check the path.")
    if path.is_dir() or is_archive(path):
        return _read_files(Files(path), arguments)
    if arguments.format not in (None, "tables"):
        raise UserError(f"--format {arguments.format} takes a folder or an archive, which {path} is not.")
    return tables.read_sources(path, None, arguments, str(path))


def _read_files(files: Files, arguments: ReadingArguments) -> Course:
    if arguments.format:
        return _READERS[arguments.format].read(files, arguments)
    for reader in _READERS.values():
        if reader.recognises(files):
            return reader.read(files, arguments)
    raise UserError(
        f"--data {files.path} holds no course in a known format ({', '.join(_READERS)}). "
        "Name its table submissions.csv, or give the table itself."
    )
