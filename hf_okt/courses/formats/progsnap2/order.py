"""Put ProgSnap2's submissions in order: by their timestamps, then by `Order` as far as that compares."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.guesses import ORDER_OF_ROWS
from hf_okt.core.tables.table import Table
from hf_okt.core.tables.times import with_times
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import ORDER

_CLOCKS = {"time": "server_timezone", "client_timestamp": "client_timezone"}
_TIE_STEP = 1e-6
"""Seconds. It parts equal timestamps without reaching the next one."""


class _Ranks(NamedTuple):
    """Numbers that order a student's submissions within one scope."""

    numbers: list[Any]
    scopes: list[str]
    origin: str
    scope_origin: str
    is_global: bool


def scope_names(metadata: Mapping[str, str]) -> dict[str, tuple[str]]:
    """The columns, beside the student, that two events must share for their `Order` to compare."""
    if metadata.get("eventorderscope", "").lower() != "restricted":
        return {}
    names = [name for name in metadata.get("eventorderscopecolumns", "").split(";") if plain_name(name)]
    return {f"order_scope_{n}": (name,) for n, name in enumerate(names, 1) if plain_name(name) != "subjectid"}


def ordered(table: Table, metadata: Mapping[str, str], arguments: ReadingArguments, data_set: str | None) -> Table:
    """Give `time`, or else `row_order`. `data_set` names one of several, between which only a clock compares."""
    ranks = _ranks(table, metadata)
    clock = next((column for column in _CLOCKS if not all(map(cells.is_absent, table.cells(column)))), None)
    spent = ["order", "attempt", "client_timestamp", *scope_names(metadata)]
    if clock:
        return _by_clock(table, clock, ranks, arguments).lacking(*spent)
    table = table.lacking("time", *spent)
    if ranks is None:
        ranks = _Ranks(list(range(len(table))), [""] * len(table), ORDER_OF_ROWS, "", False)
    if ranks.is_global and data_set is None:
        return table.having("time", ranks.numbers, ranks.origin)
    table = table.having("row_order", ranks.numbers, ranks.origin)
    if data_set is not None:
        origin = " and ".join(filter(None, ["data set", ranks.scope_origin]))
        return table.having("order_scope", [f"{data_set}/{scope}" for scope in ranks.scopes], origin)
    return table.having("order_scope", ranks.scopes, ranks.scope_origin) if ranks.scope_origin else table


def _ranks(table: Table, metadata: Mapping[str, str]) -> _Ranks | None:
    declared = metadata.get("eventorderscope", "").lower()
    students = table.text("student")
    scope_columns = [column for column in scope_names(metadata) if column in table.found]
    choices = [("order", scope_columns), ("order", [*scope_columns, "problem"])] if declared != "none" else []
    # Whatever the metadata says, numbers that repeat within a scope have started again there.
    for column, within in [*choices, ("attempt", ["problem"])]:
        numbers = table.numbers(column)
        values = list(map(table.whole_ids, within))
        scopes = ["/".join(str(value[position]) for value in values) for position in range(len(table))]
        known = [key for key in zip(students, scopes, numbers, strict=True) if key[0]]
        if None not in numbers and len(set(known)) == len(known):
            scope_origin = " and ".join(dict.fromkeys(table.found[name] for name in within))
            return _Ranks(numbers, scopes, table.found[column], scope_origin, declared == "global" and not within)
    return None


def _by_clock(table: Table, clock: str, ranks: _Ranks | None, arguments: ReadingArguments) -> Table:
    dates = arguments.date_format, arguments.date_order
    table = with_times(table, clock, *dates, zone_column=_CLOCKS[clock], are_numbers=arguments.time_kind == ORDER)
    times = table.cells(clock)
    students, origin = table.text("student"), table.found[clock]
    ties: dict[tuple[str | None, float], list[int]] = {}
    for position, (student, time) in enumerate(zip(students, times, strict=True)):
        if time is None and student:
            message = f"it is empty. Fill it in, remove the row, or do without the column: --columns {clock}="
            raise table.error(position, clock, message)
        if student:
            ties.setdefault((student, time), []).append(position)
    for tie in ties.values():
        # A tie that spans scopes stays whole: to part it would invent an order between them.
        if ranks and len(tie) > 1 and len({ranks.scopes[position] for position in tie}) == 1:
            origin = f"{table.found[clock]}, then {ranks.origin}"
            for step, position in enumerate(sorted(tie, key=ranks.numbers.__getitem__)):
                times[position] += step * max(_TIE_STEP, math.ulp(times[position]))  # Times may be in milliseconds.
    return table.having("time", times, origin)
