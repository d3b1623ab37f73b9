"""The rows of a table while they are being read, and the limits on their size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables.cells import MAX_CELL_CHARACTERS
from hf_okt.core.tables.columns import MissingColumns, Wanted

MAX_TABLE_BYTES = 2 * 2**30
MAX_ROWS = 5_000_000
TOTALS = "a row of totals"
_REMEMBERED_TEXTS = 100_000


class Skipped(NamedTuple):
    """The rows of one source that were left out for one reason."""

    reason: str
    source: str
    unit: str
    rows: Sequence[int | str]


def tally(skipped: Iterable[Skipped]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for group in skipped:
        counts[group.reason] += len(group.rows)
    return +counts


def check_size(size: int, name: str) -> None:
    if size > MAX_TABLE_BYTES:
        raise UserError(f"{name} holds over {MAX_TABLE_BYTES >> 30} GiB. Export fewer rows or columns.")


def check_length(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{name} has over {MAX_ROWS:,} rows. Export fewer.")


class Sheet:
    """Collects the wanted cells of each row, with the number under which the user would look for that row."""

    def __init__(self, name: str, header: Sequence[Any], wanted: Wanted, unit: str = "row") -> None:
        if not header:
            raise MissingColumns(f"{name} is empty. Give a table with the columns {', '.join(wanted.required)}.")
        located = wanted.locate(header, name)
        self.name = name
        self.header = header
        self.unit = unit
        self.positions = list(located.values())
        self.found = {ours: str(header[position]).strip() for ours, position in located.items()}
        names = (str(name).strip() for at, name in enumerate(header) if name is not None and at not in self.positions)
        self.unread = list(filter(None, names))
        self.numbers: list[int] = []
        self.cells: list[Any] = []
        """Row after row."""
        self.skipped: list[Skipped] = []
        self._texts: dict[str, str] = {}
        self.warnings = [
            f"{name}: {ours} was read from {self.found[ours]!r}, not {listing(others)}. "
            f"To choose, set --columns {ours}=NAME."
            for ours, others in wanted.passed_over(header).items()
        ]

    def append(self, number: int, values: Sequence[Any]) -> None:
        """Add a row's cells, in the order of `positions`."""
        self.numbers.append(number)
        check_length(len(self.numbers), self.name)
        for value in values:
            if isinstance(value, str):
                if len(value) > MAX_CELL_CHARACTERS:
                    place = f"{self.name}, {self.unit} {number}"
                    raise UserError(f"{place} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Shorten it.")
                value = self._texts.setdefault(value, value)  # Logs repeat ids, which are then held once.
            self.cells.append(value)
        if len(self._texts) > _REMEMBERED_TEXTS:
            self._texts.clear()

    def skip_last(self, reason: str) -> None:
        del self.cells[len(self.cells) - len(self.positions) :]
        self.skipped.append(Skipped(reason, self.name, self.unit, [self.numbers.pop()]))

    def columns(self) -> dict[str, list[Any]]:
        return {ours: self.cells[offset :: len(self.found)] for offset, ours in enumerate(self.found)}
