"""The DataFrames of the OKT and TIKTOC research code, which come as pickles."""

import dataclasses
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files
from hf_okt.core.io.compressed import unpacked, unpacked_name
from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import parse_mapping, plain_name
from hf_okt.core.tables.sheet import check_size
from hf_okt.core.tables.table import Source, Table, read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.formats.tables import SUBMISSION_NAMES
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.problem_files import problem_tables

PICKLE_SUFFIXES = (".pkl", ".pickle")
_COMPRESSIONS: dict[bytes, Any] = {b"PK": "zip", b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz"}
_MAX_WINDOWS = 9
_WINDOW = re.compile(r"(.+)_([1-9][0-9]{0,3})")
_NAMES = SUBMISSION_NAMES | {
    "score_x": (),
    "score_y": (),
    "tests": ("binary_score", "binary_correctness", *SUBMISSION_NAMES["tests"]),
    "window": ("subject_id_appendix",),
}


def is_pickle(name: object) -> bool:
    return unpacked_name(str(name)).lower().endswith(PICKLE_SUFFIXES)


def read(files: Files, arguments: ReadingArguments) -> Course:
    """The one pickle of a folder or an archive."""
    names = list(filter(is_pickle, files))
    if files.path.stem.lower().endswith(PICKLE_SUFFIXES):  # pandas names the member of `log.pkl.zip` as it likes.
        names = names or list(files)
    if len(names) != 1:
        raise UserError(f"{files.path} holds {len(names)} pickles ({listing(names)}). Give the file of submissions.")
    name = f"{files.path}: {names[0]}"
    _check_trust(name, arguments.trust_pickle)
    check_size(files.size(names[0]), name)
    return read_source(_unpickled(files[names[0]], name), arguments, name)


def read_source(source: Source, arguments: ReadingArguments, name: str) -> Course:
    """A pickle, or the same columns in any other table."""
    if isinstance(source, Path) and is_pickle(source):
        _check_trust(name, arguments.trust_pickle)
        check_size(source.stat().st_size, name)
        source = _unpickled(source.read_bytes(), name)
    mapping, required = arguments.columns, ("student", "problem", "code")
    table = read_table(source, _NAMES, required, mapping=mapping, encoding=arguments.encoding, name=name)
    about = problem_tables(arguments)
    check_columns(arguments, _NAMES, [table, *about])
    if "score" not in parse_mapping(mapping):
        table, arguments = _with_score(table, arguments)
    if "student" not in parse_mapping(mapping):
        table = _with_whole_students(table)
    if "embedding" in table.found:
        table = table.having("embedding", table.parse("embedding", _unbatched))
    return course_from_tables(table.lacking("score_x", "score_y"), about, arguments, name, "research")


def _check_trust(name: str, trusted: bool) -> None:
    if trusted is not True:
        raise UserError(f"{name} is a pickle, and opening one can run any code. If you trust it, add --trust_pickle.")


def _unpickled(content: bytes, name: str) -> pd.DataFrame:
    """`DataFrame.to_pickle` can compress a file whatever it is called."""
    content = unpacked(content, name)
    compression = next((kind for start, kind in _COMPRESSIONS.items() if content.startswith(start)), None)
    try:
        frame = pd.read_pickle(io.BytesIO(content), compression=compression)
    except Exception as error:  # A pickle can raise anything.
        raise UserError(
            f"{name} cannot be unpickled ({error!r}). If it is cut off, copy it again. Otherwise save it as Parquet "
            "where it does open, and read that with --format research."
        ) from error
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"{name} holds a {type(frame).__name__}, not a DataFrame. Give the file of submissions.")
    return frame


def _with_score(table: Table, arguments: ReadingArguments) -> tuple[Table, ReadingArguments]:
    """`Score_x` is the raw score and `Score_y` its level, 0, 1 or 2. `Score` is either."""
    column = next((column for column in ("score_x", "score", "score_y") if column in table.found), None)
    if column is None:
        return table, arguments
    table = table.having("score", table.cells(column), table.found[column])
    if column == "score_x" or plain_name(table.found[column]) not in ("score", "scorey") or arguments.max_score:
        return table, arguments
    levels = {str(score).removesuffix(".0") for score in table.cells("score") if not cells.is_absent(score)}
    if column == "score_y" or ("2" in levels and levels <= {"0", "1", "2"}):
        warning = f"{table.name}: {table.found[column]} was read as the levels 0, 1 and 2, which score 0, 0.5 and 1."
        return table.warning(warning), dataclasses.replace(arguments, max_score=2)
    return table, arguments


def _with_whole_students(table: Table) -> Table:
    """The research code cuts a long history into `ID_1`, `ID_2`, ... Ids such as `s_1` to `s_40` are left alone."""
    students = table.text("student")
    matches = {match[0]: match for student in set(students) if (match := _WINDOW.fullmatch(student or ""))}
    windows: dict[str, set[int]] = {}
    for match in matches.values():
        windows.setdefault(match[1], set()).add(int(match[2]))
    people = {matches[student][1] if student in matches else student for student in students}
    in_turn = all(max(numbers) == len(numbers) <= _MAX_WINDOWS for numbers in windows.values())
    if not matches or not ("window" in table.found or (in_turn and len(people) > 1)):
        return table
    return table.having("student", [matches[name][1] if name in matches else name for name in students]).warning(
        f"{table.name}: ids that end in _1, _2, ... were read as parts of one student's history. "
        f"To keep them apart, set --columns student={table.found['student']}."
    )


def _unbatched(cell: object) -> object:
    """A tensor of the shape (1, size) is one vector."""
    return cell[0] if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], list) else cell
