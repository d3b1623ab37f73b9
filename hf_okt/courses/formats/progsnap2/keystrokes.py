"""Code that a data set logs only as edits, put together again for each submission."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS
from hf_okt.core.tables.table import Table
from hf_okt.core.tables.times import with_times
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reader_parts.programs import Program, Programs

EDIT_NAMES = dict.fromkeys(
    ("source_location", "insert_text", "delete_text", "delete_length", "destination_code_state_section"), ()
)
_LOCATION = re.compile(r"(?P<offset>\d{1,9})(\.0)?|text:(?P<line>\d{1,9}):(?P<column>\d{1,9})", re.IGNORECASE)

Project = dict[str, str | None]
"""The text of each file. None once an edit has not fitted, as after a gap in the log."""


class _Event(NamedTuple):
    kind: str
    file: str
    destination: str | None
    location: str | None
    inserted: str
    deleted: str
    deleted_length: int


def with_replayed_code(table: Table, events: Table, programs: Programs, arguments: ReadingArguments) -> Table:
    """`table` holds the submissions among `events`. A student has one set of files for each problem."""
    submitted = set(table.row_numbers)
    pairs = enumerate(zip(events.text("event_type"), events.row_numbers, strict=True))
    events = events.take(
        [at for at, (kind, row) in pairs if row in submitted or (kind or "").lower().startswith("file.")]
    )
    keys = list(zip(*map(events.text, ("student", "assignment_id", "problem")), strict=True))
    logged = _events(events)
    projects: dict[tuple[str | None, ...], Project] = {}
    found: dict[int | str, Program] = {}
    for position in _in_order(events, arguments):
        project, event = projects.setdefault(keys[position], {}), logged[position]
        _apply(event, project)
        if events.row_numbers[position] in submitted:
            meant = {event.file: project[event.file]} if event.file in project else project
            if meant and None not in meant.values():
                contents = {name: str(text).encode() for name, text in meant.items()}
                found[events.row_numbers[position]] = programs.of_contents(contents, events.where(position))
    if lost := len(table) - len(found):
        table = table.warning(
            f"{table.name}: {lost:,} of the submissions have no code, since their edits are missing or do not fit the "
            "text before them. Each File.Edit needs a SourceLocation such as 17 or Text:2:5."
        )
    return programs.add_to(table, [found.get(row, Program()) for row in table.row_numbers], "the File.Edit events")


def _events(events: Table) -> list[_Event]:
    columns = (
        [(kind or "").lower() for kind in events.text("event_type")],
        [name or "" for name in events.text("code_state_section")],
        events.text("destination_code_state_section"),
        events.text("source_location"),
        *([text or "" for text in events.parse(column, cells.verbatim)] for column in ("insert_text", "delete_text")),
        [int(length or 0) for length in events.numbers("delete_length")],
    )
    return list(map(_Event._make, zip(*columns, strict=True)))


def _in_order(events: Table, arguments: ReadingArguments) -> Sequence[int]:
    """Keystrokes may share a timestamp, so `Order` comes first. Ties keep the order of rows."""
    for column in ("order", "client_timestamp", "time"):
        if not any(map(cells.is_absent, events.cells(column))):
            date_format = None if column == "order" else arguments.date_format
            ranks = with_times(events, column, date_format, arguments.date_order, are_numbers=True).cells(column)
            return sorted(range(len(events)), key=ranks.__getitem__)
    return range(len(events))


def _apply(event: _Event, project: Project) -> None:
    if event.kind == "file.edit":
        text = project.get(event.file, "")
        project[event.file] = None if text is None else _edited(text, event)
    elif event.kind == "file.delete":
        project.pop(event.file, None)
    elif event.kind in ("file.rename", "file.copy") and event.destination and event.file in project:
        project[event.destination] = project.pop(event.file) if event.kind == "file.rename" else project[event.file]


def _edited(text: str, event: _Event) -> str | None:
    length = len(event.deleted) or event.deleted_length
    if not event.inserted and not length:
        return text
    start = _offset(text, event.location or "")
    if start is None or not start <= start + length <= len(text) or not text.startswith(event.deleted, start):
        return None
    edited = text[:start] + event.inserted + text[start + length :]
    return edited if len(edited) <= MAX_CELL_CHARACTERS else None


def _offset(text: str, location: str) -> int | None:
    """A number counts characters from 0. `Text:LINE:COLUMN` counts both from 1."""
    if not (match := _LOCATION.fullmatch(location)):
        return None
    if match["offset"]:
        return int(match["offset"])
    line, column, lines = int(match["line"]), int(match["column"]), text.split("\n")
    if not (1 <= line <= len(lines) and 1 <= column <= len(lines[line - 1]) + 1):
        return None
    return sum(len(before) + 1 for before in lines[: line - 1]) + column - 1
