"""Programs in folders, found by a pattern such as `{problem}/{student}/*.py`."""

import dataclasses
import posixpath
import re
from collections import Counter
from pathlib import PurePosixPath

import regex

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, archive_stem, decode, is_archive
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError
from hf_okt.core.tables.guesses import ORDER_OF_NAMES
from hf_okt.core.tables.sheet import Skipped, check_size
from hf_okt.core.tables.table import Table, frame_of
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.joining import joined
from hf_okt.courses.reader_parts.points import with_points
from hf_okt.courses.reader_parts.problem_files import is_problem_file, problem_tables, tables_in
from hf_okt.courses.reader_parts.programs import Programs
from hf_okt.courses.reader_parts.results import Result, read_result

RESULTS = "results.json"
_FIELDS = ("student", "problem", "attempt", "time", "score", "term")
_PIECE = re.compile(r"(\{[^{}]*\}|\*\*/?|\*|\?)")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_MATCH_SECONDS = 1

Submissions = dict[tuple[tuple[str, str], ...], list[str]]


def names_fields(pattern: str | None) -> bool:
    return "{" in (pattern or "")


def read(files: Files, arguments: ReadingArguments) -> Course:
    """The files whose fields agree make one submission."""
    name, pattern = str(files.path), (arguments.pattern or "").replace("\\", "/").removeprefix("./")
    if pattern.endswith("/"):
        pattern += "**"
    compiled = _compiled(pattern, "+?")
    top, submissions, other_reading = _matches(files, compiled, pattern)
    rows = [dict(fields) for fields in submissions]
    places = [names[0] for names in submissions.values()]
    columns = {field: [row[field] for row in rows] for field in rows[0]}
    table = Table(name, frame_of(columns), {field: f"{{{field}}}" for field in columns}, places, "file")
    if "problem" not in columns:
        table = table.having("problem", [archive_stem(files.path.resolve().name)] * len(rows), "the folder's name")
    programs = Programs(arguments, name, chosen=True)
    homes = [posixpath.commonpath([_home(compiled, top, file) for file in names]) for names in submissions.values()]
    submitted = [
        programs.of_folder(files, {file.removeprefix(f"{home}/"): file for file in names}, "", f"{name}: {home}")
        for home, names in zip(homes, submissions.values(), strict=True)
    ]
    table = _ordered(programs.add_to(table, submitted, pattern)).warning(
        *other_reading, *_doubts(pattern, top, places, rows), *programs.warnings()
    )
    sharing = Counter(homes)
    results_in = {posixpath.dirname(file): file for file in filter(_is_results, files)}
    reports = [results_in.get(home) if sharing[home] == 1 and "score" not in columns else None for home in homes]
    if any(reports):
        table = _with_results(table, [_result(files, report) for report in reports], arguments.max_score)
    folders = {PurePosixPath(), PurePosixPath(top)}
    about = problem_tables(arguments, files, folders)
    check_columns(arguments, [], [table, *about])
    used = {*reports, *filter(is_problem_file, tables_in(files, folders))}.union(*submissions.values())
    unmatched = Skipped("a file that --pattern does not match", name, "file", [f for f in files if f not in used])
    table = dataclasses.replace(table, skipped_rows=[unmatched])
    return course_from_tables(table, about, arguments, name, "folders")


def _is_results(name: str) -> bool:
    return posixpath.basename(name).lower() == RESULTS


def _readings(files: Files, compiled: regex.Pattern[str]) -> dict[str, Submissions]:
    """The pattern starts at the top, or inside the one folder that an archive usually has around everything."""
    folders = {name.partition("/")[0] for name in files if "/" in name}
    readings: dict[str, Submissions] = {}
    for top in ["", *(f"{folder}/" for folder in folders if len(folders) == 1)]:
        for name in files.under(top):
            if not _is_results(name) and (fields := _fields(compiled, name.removeprefix(top))):
                readings.setdefault(top, {}).setdefault(tuple(fields.items()), []).append(name)
    return readings


def _matches(files: Files, compiled: regex.Pattern[str], pattern: str) -> tuple[str, Submissions, list[str]]:
    """If the pattern fits both ways, the one that finds more students is taken, with a warning."""
    if not (readings := _readings(files, compiled)):
        for archive in list(filter(is_archive, files)):  # There may be one for each problem, or for each student.
            files.open_archive(archive)
        readings = _readings(files, compiled)
    if not readings:
        raise UserError(
            f"--pattern {pattern} matches no file of {files.path}, which holds {listing(files)}. "
            "Let it describe such a path from its start to its end."
        )
    students = {top: dict.fromkeys(dict(fields)["student"] for fields in found) for top, found in readings.items()}
    best, *others = sorted(readings, key=lambda top: (-len(students[top]), -len(readings[top])))
    warnings = [
        f"--pattern fits both from the top of {files.path} and inside its only folder. The students were read as "
        f"{listing(students[best], 3)}, not {listing(students[other], 3)}. If wrong, start the pattern with the "
        "folder's name or give that folder as --data."
        for other in others
    ]
    return best, readings[best], warnings


def _home(compiled: regex.Pattern[str], top: str, name: str) -> str:
    """The last folder whose name holds a field, or the file's own folder if the file's name does."""
    match = compiled.fullmatch(name.removeprefix(top))
    assert match
    end = name.find("/", len(top) + max(map(match.end, compiled.groupindex)))
    return name[:end] if end >= 0 else posixpath.dirname(name)


def _compiled(pattern: str, repeat: str) -> regex.Pattern[str]:
    parts, fields = [], set()
    for piece in _PIECE.split(pattern):
        if (field := piece[1:-1]) in _FIELDS and piece == f"{{{field}}}":
            letter = "[0-9]" if field == "attempt" else "[^/]"
            parts.append(f"(?P={field})" if field in fields else f"(?P<{field}>{letter}{repeat})")
            fields.add(field)
        elif "{" in piece or "}" in piece:
            raise UserError(f"--pattern {pattern}: {piece} is not a field. Use {', '.join(_FIELDS)}, each in braces.")
        else:
            parts.append(_WILDCARDS.get(piece) or regex.escape(piece))
    if "student" not in fields:
        raise UserError("--pattern must say where the student's id stands, as in --pattern '{problem}/{student}/*.py'.")
    return regex.compile("".join(parts))


def _fields(compiled: regex.Pattern[str], name: str) -> dict[str, str] | None:
    try:
        match = compiled.fullmatch(name, timeout=_MATCH_SECONDS)
    except TimeoutError:
        raise UserError(
            f"--pattern takes too long, over {_MATCH_SECONDS} second, on {cells.shown(name)}. Use fewer wildcards."
        ) from None
    return match.groupdict() if match else None


def _doubts(pattern: str, top: str, places: list[str], rows: list[dict[str, str]]) -> list[str]:
    """In `{student}_{problem}.py`, the name ann_lee_hw1.py reads two ways."""
    greedy = _compiled(pattern, "+")
    for place, row in zip(places, rows, strict=True):
        if (other := _fields(greedy, place.removeprefix(top))) != row:
            return [f"--pattern fits {place} in two ways. It was read as {row}, not {other}. If wrong, rename files."]
    return []


def _ordered(table: Table) -> Table:
    """Without times, the order is that of the names, in which hw2 precedes hw10."""
    if "time" in table.found:
        return table
    used = [column for column in ("term", "problem", "attempt") if column in table.found]
    keys = [tuple(map(_natural, names)) for names in zip(*map(table.cells, used), strict=True)]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    origin = f"{ORDER_OF_NAMES}: " + ", then ".join(f"the {column}'s" for column in used)
    return table.having("row_order", [ranks[key] for key in keys], origin)


def _natural(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())


def _result(files: Files, report: str | None) -> Result:
    if report is None:
        return Result()
    name = f"{files.path}: {report}"
    files.check_inside(report, "")
    check_size(files.size(report), name)
    try:
        return read_result(
            cells.structure(decode(files[report], "utf-8", name).removeprefix("\ufeff")), "score", "max_score"
        )
    except CellError as error:
        raise UserError(f"{name}: {error} If the file is cut off, export it again.") from None


def _with_results(table: Table, results: list[Result], max_score: float | None) -> Table:
    """Each problem has a full score of its own."""
    positions: dict[str | None, list[int]] = {}
    for position, problem in enumerate(table.text("problem")):
        positions.setdefault(problem, []).append(position)
    parts = []
    for problem, rows in positions.items():
        part = dataclasses.replace(table.take(rows), name=f"{table.name}: {problem}")
        parts.append(with_points(part, [results[row] for row in rows], max_score, RESULTS))
    return dataclasses.replace(joined(parts, table.name), name=table.name)
