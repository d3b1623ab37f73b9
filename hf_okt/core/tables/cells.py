"""What one cell of a table means. Each function raises `CellError`, to which the table adds the file and the row."""

import ast
import json
import math
import re
from collections import Counter
from decimal import Decimal
from typing import Any, TypeVar

MAX_CELL_CHARACTERS = 10_000_000
MAX_NESTING = 32
TOO_DEEP = f"lists and objects nest over {MAX_NESTING} deep. Flatten them."

_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>", "\\n"}
_PASSED = ("true", "t", "yes", "y", "pass", "passed", "correct", "accepted", "ac", "ok", "success")
_FAILED = ("false", "f", "no", "n", "fail", "failed", "failure", "incorrect", "wrong", "rejected", "error", "timeout")
_VERDICTS = dict.fromkeys(_PASSED, 1) | dict.fromkeys(_FAILED, 0)
_JUDGED_WRONG = re.compile(
    r"(wrong (answer|output)|[a-z]+ limit exceeded|(compil[a-z]+( time)?|run ?time|presentation|syntax) error|"
    r"wa|tle|mle|ole|re|rte|ce|pe)( on (pre)?test \d+| \(.*\))?"
)
_SCIENTIFIC = re.compile(r"\d(?:[.,](?P<decimals>\d+))?(?P<letter>[eE])\+(?P<exponent>\d{2,3})")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

Value = TypeVar("Value")


class CellError(ValueError):
    """What is wrong with a value, and the remedy."""


def shown(cell: object) -> str:
    """Quote the start of a cell for a message."""
    quoted = repr(cell)
    return quoted if len(quoted) <= 60 else f"{quoted[:57]}..."


def is_absent(cell: object) -> bool:
    """Whether a cell that should hold a number, a date or a list says that there is none. Not for ids: `NA` is one."""
    return cell is None or (isinstance(cell, str) and cell.strip().lower() in _NO_VALUE)


def verbatim(cell: object) -> str:
    """Text with its white space, and numbers as a spreadsheet shows them."""
    if isinstance(cell, list | dict | bytes):
        raise CellError(f"{shown(cell)} is not text. Give one piece of text.")
    if isinstance(cell, float) and cell.is_integer():
        if abs(cell) >= 1e15:
            raise CellError(f"{shown(cell)} was stored as a number and has lost digits. Export the column as text.")
        return str(int(cell))
    try:
        str(cell).encode()
    except UnicodeError:
        raise CellError(f"{shown(cell)} holds half of a character, written like \\ud83d. Remove it.") from None
    return str(cell)


def text(cell: object) -> str | None:
    """An id or a label. None when it is blank."""
    return verbatim(cell).strip() or None


def unrounded(cell: Value) -> Value:
    """Refuse an id or a time that was saved like 2.02401E+11. R writes 1e+05 for exactly that number."""
    if isinstance(cell, str) and (match := _SCIENTIFIC.fullmatch(cell.strip())):
        exponent = int(match["exponent"])
        if len(match["decimals"] or "") < exponent and (match["letter"] == "E" or exponent >= 15):
            raise CellError(
                f"{shown(cell)} is a long number that a spreadsheet has rounded, so different ones may have become "
                "equal. Use the original export, or import the column as text and save it again."
            )
    return cell


def decimal_marks(column: list[Any]) -> set[str]:
    """The marks that some cell uses for decimals beyond doubt."""
    spellings = (cell.strip() for cell in column if isinstance(cell, str))
    sure = [cell for cell in spellings if _NUMBER.fullmatch(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell)]
    return {mark for mark in ".," if any(mark in cell for cell in sure)}


def is_number(cell: object) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip())) if isinstance(cell, str) else isinstance(cell, int | float | Decimal)


def number(cell: Any, marks: set[str]) -> float | None:
    """A finite number. `marks` are its column's `decimal_marks`, which settle what 1,250 means."""
    if is_absent(cell):
        return None
    if not is_number(cell):
        raise CellError(f"{shown(cell)} is not a number. Write it like 1250.5, or leave the cell empty.")
    if isinstance(cell, str):
        cell = cell.strip()
        if _MAY_BE_THOUSANDS.fullmatch(cell) and cell[-4] not in (marks or {"."}):
            raise CellError(f"{shown(cell)} may be thousands or decimals. Write it like 1250 or 1.25.")
        cell = cell.replace(",", ".")
    try:
        value = float(cell)
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise CellError(f"{shown(cell)} is not a finite number. Mend it, or leave the cell empty.")
    return value


def verdict(cell: object) -> int | None:
    """1 or 0 for a boolean, a word such as `passed`, or an online judge's verdict; None for anything else."""
    if isinstance(cell, bool):
        return int(cell)
    if not isinstance(cell, str):
        return None
    words = re.sub("[_-]", " ", cell.strip().lower())
    return 0 if _JUDGED_WRONG.fullmatch(words) else _VERDICTS.get(words)


def structure(cell: object) -> Any:
    """A list or a dict: given as such, as JSON text, or as the Python text that pandas writes into a CSV file."""
    if is_absent(cell):
        return None
    value = cell
    if isinstance(cell, str):
        try:
            value = JSON.decode(cell)
        except json.JSONDecodeError:
            value = _python_literal(cell)
        except RecursionError:
            raise CellError(TOO_DEEP) from None
        except ValueError as error:
            raise CellError(str(error)) from None
    check_nesting(value)
    return list(value) if isinstance(value, tuple) else value


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = [item for item in level if isinstance(item, list | tuple | dict)]
        if not holders:
            return
        level = [item for holder in holders for item in (holder.values() if isinstance(holder, dict) else holder)]
    raise CellError(TOO_DEEP)


def _python_literal(cell: str) -> Any:
    try:
        return ast.literal_eval(cell.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError) as error:
        if "too many nested" in str(error):
            raise CellError(TOO_DEEP) from None
        raise CellError(f'{shown(cell)} is not valid JSON. Write lists as [1, 0] and objects as {{"a": 1}}.') from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise CellError(f"the key {shown(key)} occurs twice in one object. Keep one.")
    return record


JSON = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=lambda _: None)
