"""Dates and times, as seconds since 1970. The order of day and month is read from a whole column, never guessed."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.table import Table

_MAX_CHARACTERS = 100
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?P<rest>:\d\d(:\d\d([.,]\d+)?)?)\s*((?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?P<offset>[-+]\d\d(:?\d\d)?)?$",
    re.IGNORECASE,
)
# As in 09.30 and in a file name's 09-15, of which Python's ISO parser makes 09:00, with a fraction or a zone.
_LOOSE_CLOCK = re.compile(r"(\d,?[ T_]\d\d?)[-.h](\d\d)(?:[-.](\d\d))?(?=( ?[ap]\.?m\.?)?$)", re.IGNORECASE)
_HOUR_ALONE = re.compile(r"\d{4}-?\d\d-?\d\d\D\d\d[-.,]")
_OFFSET = re.compile(r"(?:utc|gmt|z)?(?:(?P<sign>[-+]?)(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?:\.0)?)?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_BEYOND_DOUBT = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"), ("%y %m %d",))


def read_times(table: Table, column: str, date_format: str | None = None, zone_column: str = "") -> list[float | None]:
    """A column of numbers as it stands, or one of dates as seconds.

    A time without a zone is in that of its row's `zone_column`. Where no time has a zone, they are taken as UTC.
    """
    given = (cell for cell in table.cells(column) if not cells.is_absent(cell))
    if not date_format and all(map(cells.is_number, given)):
        return table.numbers(column)
    read_day = _by_format(date_format) if date_format else _by_column(table, column)
    moments = table.parse(column, lambda cell: _moment(cell, read_day, date_format))
    for position, (moment, zone) in enumerate(zip(moments, table.parse(zone_column, _zone), strict=True)):
        if moment and not moment.tzinfo:
            moments[position] = moment.replace(tzinfo=zone)
    zoned = {moment.tzinfo is not None: position for position, moment in enumerate(moments) if moment}
    if len(zoned) > 1:
        raise table.error(zoned[False], column, "this time has no zone, while others have. Give all or none a zone.")
    return [moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None for moment in moments]


def with_days(table: Table, column: str, day_column: str) -> Table | None:
    """Join a column of times of day to the column of their days. None if it holds anything else."""
    given = {str(cell).strip() for cell in table.cells(column) if not cells.is_absent(cell)}
    if not given or not all(len(clock) <= _MAX_CHARACTERS and _CLOCK.fullmatch(clock) for clock in given):
        return None

    def joined(day: object, clock: object) -> datetime | str | None:
        if cells.is_absent(day) or cells.is_absent(clock):
            return None
        moment = _iso(f"{day:%Y-%m-%d}T{_split(str(clock).strip())[1]}") if isinstance(day, date) else None
        return moment or f"{str(day).strip()} {str(clock).strip()}"

    moments = list(map(joined, table.cells(day_column), table.cells(column)))
    return table.having(column, moments, f"{table.found[day_column]} and {table.found[column]}")


def _zone(cell: object) -> tzinfo | None:
    if cells.is_absent(cell):
        return None
    spelling = cells.verbatim(cell).strip()
    try:
        if offset := _OFFSET.fullmatch(spelling.lower()):
            ahead = timedelta(hours=int(offset["hours"] or 0), minutes=int(offset["minutes"] or 0))
            return timezone(-ahead if offset["sign"] == "-" else ahead)
        return ZoneInfo(spelling)
    except (KeyError, ValueError, OSError):
        raise CellError(f"{shown(cell)} is not a time zone. Write it like UTC, -0500 or Europe/Paris.") from None


def _moment(cell: object, read_day: Callable[[str], date | None], date_format: str | None) -> datetime | None:
    if cells.is_absent(cell):
        return None
    if (isinstance(cell, date) or not date_format) and (moment := _iso(cell)):
        return moment
    spelling = str(cell).strip()
    if date_format and re.search("%[HI]", date_format):
        with suppress(ValueError, re.error):
            return datetime.strptime(spelling, date_format)
    day, clock = _split(spelling)
    if moment := _iso(f"{read_day(day)}T{clock}"):
        return moment
    raise _not_a_time(cell)


def _iso(cell: object) -> datetime | None:
    spelling = str(cell).strip()
    try:
        return None if _HOUR_ALONE.match(spelling) else datetime.fromisoformat(spelling)
    except ValueError:
        return None


def _not_a_time(cell: object) -> CellError:
    return CellError(
        f"{shown(cell)} is not a time, or not written like the others. Write it like 2024-03-14 09:30 or "
        "2024-03-14T09:30+01:00, or describe it, as in --date_format '%d/%m/%Y %H:%M'."
    )


def _split(spelling: str) -> tuple[str, str]:
    """The day as it was written, and the time of day in ISO's spelling."""
    spelling = _LOOSE_CLOCK.sub(lambda clock: ":".join(filter(None, clock.group(1, 2, 3))), spelling)
    match = _CLOCK.search(spelling) if len(spelling) <= _MAX_CHARACTERS else None
    if not match:
        return spelling, "00:00"
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    zone = match["offset"] or ("Z" if match["utc"] else "")
    return spelling[: match.start()].rstrip(" ,T_").removesuffix(" at"), f"{hour:02}{match['rest']}{zone}"


def _by_format(date_format: str) -> Callable[[str], date | None]:
    day_format = re.split("%[HI]", date_format)[0].rstrip(" ,T")
    return cache(lambda day: _day(day, [day_format]) or _day(_spaced(day), _BEYOND_DOUBT))


def _by_column(table: Table, column: str) -> Callable[[str], date | None]:
    """Read days in the one order of day, month and year that fits the column."""
    sure: dict[str, date | None] = {}
    readings: list[dict[str, date | None]] = [{} for _ in _ORDERS]
    has_date_cells = any(isinstance(cell, date) for cell in table.cells(column))

    @cache
    def learn(day: str) -> bool:
        if known := _day(_spaced(day), _BEYOND_DOUBT):
            sure[day] = known
            return True
        for reading, order in zip(readings, _ORDERS, strict=True):
            reading[day] = _day(_spaced(day), order)
        if has_date_cells and readings[0][day] != readings[1][day]:
            raise CellError(
                f"{shown(day)} is text among dates, as when a spreadsheet has swapped day and month wherever it "
                "could. Use the original export, or import its dates again."
            )
        return any(reading[day] for reading in readings)

    def survey(cell: object) -> None:
        if not (cells.is_absent(cell) or _iso(cell) or learn(_split(str(cell).strip())[0])):
            raise _not_a_time(cell)

    table.parse(column, survey)
    fits = [sum(map(bool, reading.values())) for reading in readings]
    best, *rivals = (reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits))

    def refuse_doubt(cell: object) -> None:
        day = _split(str(cell).strip())[0]
        for rival in rivals:
            if best.get(day) and rival[day] and best[day] != rival[day]:
                raise CellError(
                    f"{shown(cell)} may be {best[day]} or {rival[day]}. Set --date_format, such as %d/%m/%Y for the "
                    "day first or %m/%d/%Y for the month first (%y is a year of two digits)."
                )

    if any(rival != best for rival in rivals):
        table.parse(column, refuse_doubt)
    return (sure | best).get


def _spaced(day: str) -> str:
    return re.sub(r"[-./,\s]+", " ", _WEEKDAY.sub("", day)).strip()


def _day(spelling: str, formats: Sequence[str]) -> date | None:
    for day_format in formats:
        with suppress(ValueError, re.error):
            return datetime.strptime(spelling, day_format).date()
    return None
