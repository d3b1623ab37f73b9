"""Time zones, in a column of their own or at the end of a time."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown

# Where a name stands for several zones, as CST does, it has its meaning in e-mail (RFC 5322). IST has none there.
_NAMES_AT = {
    "-1000": "HST",
    "-0900": "AKST",
    "-0800": "PST AKDT",
    "-0700": "MST PDT",
    "-0600": "CST MDT",
    "-0500": "EST CDT",
    "-0400": "EDT AST",
    "-0330": "NST",
    "-0300": "ADT BRT",
    "-0230": "NDT",
    "+0000": "UTC GMT UT WET",
    "+0100": "CET MEZ BST WEST WAT",
    "+0200": "CEST MESZ EET SAST CAT",
    "+0300": "EEST MSK EAT",
    "+0800": "AWST HKT SGT",
    "+0900": "JST KST",
    "+0930": "ACST",
    "+1000": "AEST",
    "+1030": "ACDT",
    "+1100": "AEDT",
    "+1200": "NZST",
    "+1300": "NZDT",
}
_NAMED = {name: offset for offset, names in _NAMES_AT.items() for name in names.split()}
_OFFSET = re.compile(r"(?:utc|gmt|z)?(?:(?P<sign>[-+]?)(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?:\.0)?)?")
_LAST_NAME = re.compile(r"(?<=[\dMm] )(?![AP]M$)[A-Z]{2,5}$")
_ONE_DIGIT = re.compile(r"(?<=(?:GMT|UTC)[-+])(?=\d(:\d\d)?$)")
_REMARK = re.compile(r"(?<=\d) \([A-Za-z ]+\)$")


def with_offset(spelling: str) -> str:
    """Write a final `EST`, `GMT-5` or `-0500 (EST)` with the two digits of ISO's offsets."""
    spelling = _ONE_DIGIT.sub("0", _REMARK.sub("", spelling))
    if ":" not in spelling or not (name := _LAST_NAME.search(spelling)):
        return spelling
    if name[0] not in _NAMED:
        raise CellError(
            f"{shown(spelling)} is in the zone {name[0]}, whose name is unknown or stands for several. Write it like "
            f"+05:30. If all times are in it, describe them, as in --date_format '%Y/%m/%d %H:%M {name[0]}'."
        )
    return spelling[: name.start()] + _NAMED[name[0]]


def read_zone(cell: object) -> tzinfo | None:
    if cells.is_absent(cell):
        return None
    spelling = cells.verbatim(cell).strip()
    try:
        if offset := _OFFSET.fullmatch(spelling.lower()):
            ahead = timedelta(hours=int(offset["hours"] or 0), minutes=int(offset["minutes"] or 0))
            return timezone(-ahead if offset["sign"] == "-" else ahead)
        return ZoneInfo(spelling)
    except (KeyError, ValueError, OSError):
        if spelling in _NAMED:
            return read_zone(_NAMED[spelling])
        raise CellError(f"{shown(cell)} is not a time zone. Write it like UTC, -0500 or Europe/Paris.") from None
