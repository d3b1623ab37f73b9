"""Read the wanted columns of a table, whatever holds it, and say where a faulty cell is."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from unicodedata import normalize

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, decode
from hf_okt.core.io.compressed import COMPRESSED_SUFFIXES, unpacked, unpacked_name
from hf_okt.core.io.writing import RECORDS_FORMAT_VERSION, check_version, unguarded
from hf_okt.core.tables import cells, csv_excel, json_parquet
from hf_okt.core.tables.columns import Wanted, parse_mapping, plain_name
from hf_okt.core.tables.sheet import Sheet, Skipped, check_size, tally

if TYPE_CHECKING:
    from datasets import Dataset

Source: TypeAlias = "str | Path | tuple[str, bytes] | pd.DataFrame | Dataset"
Value = TypeVar("Value")

_WHOLE_NUMBER = re.compile(r"[0-9]+(\.0)?")
_VERSION = "format_version"
# Each table that we write has one of these columns. In any other, `format_version` is the user's own column.
_OUR_COLUMNS = ("samples", "predicted_score", "probability", "verdicts", "logged_score", "clusters")
_DELIMITED = (".csv", ".tsv", ".txt")
_JSON = (".jsonl", ".jsonlines", ".ndjson", ".json")
_BINARY_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm"), csv_excel.read_workbook),
    ".parquet": json_parquet.read_parquet,
}
_PLAIN_SUFFIXES = (*_DELIMITED, *_JSON, *_BINARY_READERS)
TABLE_SUFFIXES = tuple(suffix + packed for packed in ("", *COMPRESSED_SUFFIXES) for suffix in _PLAIN_SUFFIXES)


@dataclass(frozen=True)
class Table:
    """Our columns of a user's table. Its methods give one value per row, and None for a column that is not there."""

    name: str
    frame: pd.DataFrame
    """The cells as the source holds them (text, from CSV), and None for a null or an empty spreadsheet cell."""
    found: dict[str, str]
    """The source's name for each of our columns, or the words for what a reader made it from."""
    row_numbers: Sequence[int | str]
    """What follows `unit` when a message names a row."""
    unit: str
    skipped_rows: Sequence[Skipped] = ()
    """Blank rows do not count."""
    warnings: Sequence[str] = ()
    unread: Sequence[str] = ()
    """The source's other columns."""
    date_order: str | None = None
    """Whether its dates have the day or the month first, once `with_times` has found that out."""

    @property
    def skipped(self) -> Counter[str]:
        return tally(self.skipped_rows)

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, position: int) -> str:
        return f"{self.name}, {self.unit} {self.row_numbers[position]}"

    def error(self, position: int, column: str, message: object) -> UserError:
        return UserError(f"{self.where(position)}, column {self.found.get(column, column)!r}: {message}")

    def take(self, positions: Sequence[int]) -> "Table":
        frame = self.frame.iloc[list(positions)].reset_index(drop=True)
        return dataclasses.replace(self, frame=frame, row_numbers=[self.row_numbers[kept] for kept in positions])

    def skipping(self, reasons: Sequence[str | None]) -> "Table":
        """Note as skipped each row that has a reason. The rows stay until `take` leaves them out."""
        rows: dict[str, list[int | str]] = {}
        for number, reason in zip(self.row_numbers, reasons, strict=True):
            if reason:
                rows.setdefault(reason, []).append(number)
        skipped = [Skipped(reason, self.name, self.unit, numbers) for reason, numbers in rows.items()]
        return dataclasses.replace(self, skipped_rows=[*self.skipped_rows, *skipped])

    def without(self, reasons: Sequence[str | None]) -> "Table":
        return self.skipping(reasons).take([position for position, reason in enumerate(reasons) if not reason])

    def having(self, column: str, values: Sequence[Any], origin: str | None = None) -> "Table":
        """Add a column, made from `origin`, or give one other values."""
        frame = self.frame.assign(**{column: pd.Series(values, dtype=object)})
        return dataclasses.replace(self, frame=frame, found=self.found | {column: origin or self.found[column]})

    def lacking(self, *columns: str) -> "Table":
        found = {ours: theirs for ours, theirs in self.found.items() if ours not in columns}
        return dataclasses.replace(self, frame=self.frame[list(found)], found=found)

    def warning(self, *warnings: str) -> "Table":
        return dataclasses.replace(self, warnings=[*self.warnings, *warnings])

    def cells(self, column: str) -> list[Any]:
        return self.frame[column].tolist() if column in self.found else [None] * len(self)

    def parse(self, column: str, parser: Callable[[Any], Value]) -> list[Value | None]:
        """Apply a parser to each cell that is not None. Cells with the same text share one result."""
        values: list[Value | None] = []
        known: dict[str, Value] = {}
        try:
            for cell in self.cells(column):
                if isinstance(cell, str):
                    values.append(known[cell] if cell in known else known.setdefault(cell, parser(cell)))
                else:
                    values.append(None if cell is None else parser(cell))
        except cells.CellError as error:
            raise self.error(len(values), column, error) from None
        return values

    def text(self, column: str) -> list[str | None]:
        """Ids or labels, stripped. Excel's 7.0 is "7"."""
        return self.parse(column, cells.text)

    def ids(self, column: str) -> list[str | None]:
        """Like `text`, but refuses ids that a spreadsheet has rounded. An accent that is stored in two ways is one."""
        ids = self.parse(column, lambda cell: cells.unrounded(cells.text(cell)))
        given = set(filter(None, ids))
        composed = {name: normalize("NFC", name) for name in given if not name.isascii()}
        twins = {name: twin for name, twin in composed.items() if twin != name and twin in given}
        return [name and twins.get(name, name) for name in ids] if twins else ids

    def whole_ids(self, column: str) -> list[str | None]:
        """Ids from a database. If all are whole numbers, they lose the .0 that pandas gives a column with gaps."""
        ids = self.ids(column)
        whole = all(_WHOLE_NUMBER.fullmatch(name) for name in set(ids) if name)
        return [name and name.removesuffix(".0") for name in ids] if whole else ids

    def numbers(self, column: str) -> list[float | None]:
        marks = cells.decimal_marks(self.cells(column))
        return self.parse(column, lambda cell: cells.number(cell, marks))


def read_table(
    source: Source,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str],
    *,
    mapping: str | None = None,
    encoding: str = "utf-8",
    name: str | None = None,
    escape: str | None = None,
    repeated: Sequence[str] = (),
) -> Table:
    """Read a path, a file's `(name, bytes)`, a DataFrame or a `Dataset`. A table without rows is refused.

    `columns` gives the other usual names of each of ours. `mapping` is the text of `--columns`. One mapping may serve
    several tables, so pairs that do not apply to this one are passed over: see `check_mapping`. `name` is what
    messages call a table in memory. `escape` is the character that precedes a quote inside a cell of CSV.
    For `repeated`, see `Wanted`.
    """
    wanted = Wanted({**columns, _VERSION: ()}, required, parse_mapping(mapping), repeated)
    sheet = _read(source, wanted, encoding, name, escape)
    if not sheet.numbers:
        raise UserError(f"{sheet.name} is empty: it has a header and no rows. Export it again.")
    frame = frame_of(sheet.columns())
    details = sheet.numbers, sheet.unit, sheet.skipped, sheet.warnings, sheet.unread
    return _unversioned(Table(sheet.name, frame, sheet.found, *details), set(sheet.header))


def _unversioned(table: Table, header: set[Any]) -> Table:
    """A table that we wrote has its version in every row."""
    if _VERSION not in table.found:
        return table
    versions = (int(cell) for cell in set(map(str, table.cells(_VERSION))) if re.fullmatch("[0-9]{1,9}", cell))
    if _VERSION in header and not header.isdisjoint(_OUR_COLUMNS):
        check_version({_VERSION: max(versions, default=0)}, RECORDS_FORMAT_VERSION, table.name)
    return table.lacking(_VERSION)


def only_table(files: Files) -> Source:
    """For a task whose data is one table, wherever that is packed."""
    names = [name for name in files if name.lower().endswith(TABLE_SUFFIXES)]
    if len(names) != 1:
        found = f"{len(names)} tables: {listing(names)}" if names else "no table"
        raise UserError(f"{files.path} holds {found}. Give one table, with all the rows.")
    return files.source(names[0])


def table_stem(name: str) -> str:
    """`log` for `term/log.csv` and for `log.csv.gz`."""
    return PurePath(unpacked_name(name)).stem


def frame_of(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """A frame whose cells are the values themselves, with no type inferred."""
    return pd.DataFrame({column: pd.Series(values, dtype=object) for column, values in columns.items()}, copy=False)


def check_mapping(mapping: str | None, ours: Sequence[str], tables: Sequence[Table]) -> None:
    """Refuse a pair of `--columns` that applied to none of the tables."""
    for column, theirs in parse_mapping(mapping).items():
        if column not in ours:
            raise UserError(f"--columns {column}={theirs}: the left side must be one of {', '.join(ours)}.")
        if theirs and not any(plain_name(table.found.get(column, "")) == plain_name(theirs) for table in tables):
            raise UserError(f"--columns {column}={theirs}: {tables[0].name} has no column {theirs!r}. Check its name.")


def _read(source: Source, wanted: Wanted, encoding: str, name: str | None, escape: str | None) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return json_parquet.read_frame(source, name or "the DataFrame", wanted)
    if isinstance(source, tuple):
        return _read_file(source[0], source[1], wanted, encoding, escape)
    if isinstance(source, str | Path):
        return _read_file(str(source), _content(Path(source)), wanted, encoding, escape)
    if isinstance(source, Mapping) or not hasattr(source, "with_format") or not hasattr(source, "__len__"):
        raise UserError(f"A {type(source).__name__} is not a table. Give a path, a DataFrame or one Dataset.")
    return json_parquet.read_arrow(source.with_format("arrow")[:], name or "the Dataset", wanted)


def _content(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, str(path))
        return path.read_bytes()
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Give a file that you can open.") from error


def _read_file(name: str, content: bytes, wanted: Wanted, encoding: str, escape: str | None) -> Sheet:
    check_size(len(content), name)
    suffix = PurePath(unpacked_name(name)).suffix.lower()
    if suffix not in _PLAIN_SUFFIXES:
        raise UserError(f"{name} is not a kind of table that can be read. Save it as {', '.join(_PLAIN_SUFFIXES)}.")
    content = unpacked(content, name)
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](content, name, wanted)
    text = decode(content, encoding, name).removeprefix("\ufeff")
    if "\0" in text[:4]:
        raise UserError(f"{name} is not {encoding} text. Set --encoding to its encoding, such as utf-16-le.")
    if suffix in _JSON:
        return json_parquet.read_json(text, name, wanted)
    sheet = csv_excel.read_delimited(text, name, wanted, escape)
    if suffix == ".csv" and _VERSION in sheet.header:
        sheet.cells = list(map(unguarded, sheet.cells))
    return sheet
