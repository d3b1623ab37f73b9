"""CSV, TSV and Excel files: grids of cells, in which the header has to be found."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS, is_number
from hf_okt.core.tables.columns import MissingColumns, Wanted
from hf_okt.core.tables.sheet import TOTALS, Sheet, Skipped, check_size

MAX_HEADER_ROW = 50
_DELIMITERS = ",;\t|"
_TOTAL = re.compile(r"\s*((grand )?totals?|summe|gesamt\w*)\W*", re.IGNORECASE)


def read_delimited(text: str, name: str, wanted: Wanted, escape: str | None = None) -> Sheet:
    """The delimiter is the one under which a row reads as the wanted header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    # A StringIO would take four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode(errors="surrogatepass")), "utf-8", "surrogatepass", newline="")

    def rows(delimiter: str, **dialect: Any) -> Iterator[list[str]]:
        stream.seek(0)
        return csv.reader(stream, delimiter=delimiter, escapechar=escape, **dialect)

    headers = {mark: _best_header(rows(mark, skipinitialspace=True), wanted) for mark in _DELIMITERS}
    delimiter = max(headers, key=lambda mark: (*_rank(headers[mark], wanted), len(headers[mark][1])))
    header_row, header = headers[delimiter]
    # Spaces after delimiters are padding where the header has them. Elsewhere they may be a program's indentation.
    padded = any(cell.startswith(" ") for row in islice(rows(delimiter), header_row - 1, header_row) for cell in row)
    short: list[int] = []

    def checked() -> Iterator[list[str]]:
        number = 0
        try:
            for number, row in enumerate(rows(delimiter, skipinitialspace=padded, strict=True), 1):
                if number > header_row and not _is_blank(row[len(header) :]):
                    raise UserError(
                        f"{name}, row {number} has {len(row)} cells under a header of {len(header)}. "
                        "Put double quotes around cells that hold the delimiter."
                    )
                if number > header_row and len(row) < len(header) and not _is_blank(row):
                    short.append(number)
                yield row
        except csv.Error as error:
            if "field limit" in str(error):
                raise UserError(
                    f"{name}, row {number + 1} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Shorten it, or "
                    "close its quotes."
                ) from error
            raise UserError(
                f"{name}, row {number + 1} cannot be read ({error}). If the file is cut off, export it again. "
                'Otherwise check the quotes: inside a quoted cell, each " is doubled.'
            ) from error
        if number in short[-1:] and not text.endswith(("\n", "\r")):
            raise UserError(f"{name} ends in the middle of row {number}. If it is cut off, export it again.")

    sheet = _below_header(checked(), header_row, name, wanted)
    if short:
        sheet.warnings.append(
            f"{name}: the rows {listing(short)} have fewer cells than the header, and the rest count as empty. "
            "Check that cells with line breaks are in double quotes."
        )
    return sheet


def read_workbook(content: bytes, name: str, wanted: Wanted) -> Sheet:
    """The worksheet that has most of the wanted columns."""
    import openpyxl  # Slow to import, and seldom needed.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name)
        with (
            warnings.catch_warnings(action="ignore"),  # About styles and extensions, which do not matter here.
            closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book,
        ):
            headers = {page.title: _best_header(_values(page), wanted) for page in book.worksheets}
            fits = {title: wanted.fit(header) for title, (_, header) in headers.items()}
            title = max(fits, key=fits.__getitem__)
            sheet = _below_header(_values(book[title]), headers[title][0], name, wanted)
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise UserError(
            f"{name} cannot be read as a workbook ({error}). It may be cut off. Save it again as .xlsx."
        ) from error
    if others := [other for other, fit in fits.items() if other != title and fit[0] == len(wanted.required)]:
        raise UserError(
            f"{name}: the worksheets {listing([title, *others])} could each be the table. Join them, or keep one."
        )
    return sheet


def _values(page: Any) -> Iterator[list[Any]]:
    from openpyxl.utils.escape import unescape

    page.reset_dimensions()  # Some programs write wrong ones, which would cut rows off.
    for row in page.iter_rows(values_only=True):
        yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]


def _is_blank(row: Sequence[Any]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in row)


def _best_header(rows: Iterable[Sequence[Any]], wanted: Wanted) -> tuple[int, Sequence[Any]]:
    """The number and the cells of the first row that fits best; no cells where all rows are blank."""
    candidates = []
    with suppress(csv.Error):  # Under a wrong delimiter, quotes need not pair up.
        for number, row in enumerate(islice(rows, MAX_HEADER_ROW), 1):
            if not _is_blank(row):
                candidates.append((number, row))
    return max(candidates, key=lambda candidate: _rank(candidate, wanted), default=(1, []))


def _rank(candidate: tuple[int, Sequence[Any]], wanted: Wanted) -> tuple[tuple[int, int], bool, int]:
    """Where no row fits, a message should list the first with several cells, and not a title above it."""
    number, row = candidate
    fit = wanted.fit(row)
    return fit, not any(fit) and sum(not _is_blank([cell]) for cell in row) > 1, -number


def _goes_on(rows: Iterator[Sequence[Any]], beyond: int) -> bool:
    try:
        return next(islice(rows, beyond, None), None) is not None
    except UserError:  # Rows under a wrong header need not be well formed.
        return True


def _below_header(rows: Iterator[Sequence[Any]], header_row: int, name: str, wanted: Wanted) -> Sheet:
    above = sum(not _is_blank(row) for row in islice(rows, header_row - 1))
    header = next(rows, [])
    try:
        sheet = Sheet(name, [] if _is_blank(header) else header, wanted)
    except MissingColumns as error:
        if any(wanted.fit(header)) or not _goes_on(rows, MAX_HEADER_ROW - header_row):
            raise
        raise MissingColumns(f"{error} The header must be within the first {MAX_HEADER_ROW} rows.") from None
    if above:
        sheet.warnings.append(f"{name}: the header is row {header_row}. What stands above it was not read.")
    repeats, last = [], header
    for number, row in enumerate(rows, header_row + 1):
        if row == header:
            repeats.append(number)
        elif not _is_blank(row):
            last = row
            values = [row[position] if position < len(row) else None for position in sheet.positions]
            sheet.append(number, [None if value == "" else value for value in values])
    if len(sheet.numbers) > 1 and _is_total(last, sheet):
        sheet.skip_last(TOTALS)
    if repeats:
        sheet.skipped.append(Skipped("the header again", name, sheet.unit, repeats))
    return sheet


def _is_total(row: Sequence[Any], sheet: Sheet) -> bool:
    """Whether it is `Total` and then numbers, with the word in a column that is unread or holds numbers."""
    (position, label), *others = ((at, cell) for at, cell in enumerate(row) if not _is_blank([cell]))
    if not _TOTAL.fullmatch(str(label)) or not all(is_number(cell) for _, cell in others):
        return False
    return position not in sheet.positions or is_number(sheet.cells[sheet.positions.index(position)])
