"""The rows of a table while they are being read, and the limits on their size."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from hf_okt.core.cells import MAX_CELL_CHARACTERS
from hf_okt.core.columns import Wanted
from hf_okt.core.errors import UserError, listing

MAX_TABLE_BYTES = 2 * 2**30
MAX_ROWS = 5_000_000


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
            raise UserError(f"{name} is empty. Give a table with the columns {', '.join(wanted.required)}.")
        located = wanted.locate(header, name)
        self.name = name
        self.header = header
        self.unit = unit
        self.positions = list(located.values())
        self.found = {ours: str(header[position]).strip() for ours, position in located.items()}
        self.numbers: list[int] = []
        self.rows: list[Sequence[Any]] = []
        self.skipped: Counter[str] = Counter()
        self.warnings = [
            f"{name}: {ours} was read from {self.found[ours]!r}, not {listing(others)}. "
            f"To choose, set --columns {ours}=NAME."
            for ours, others in wanted.passed_over(header).items()
        ]

    def append(self, number: int, values: Sequence[Any]) -> None:
        """Add a row's cells, in the order of `positions`."""
        check_length(len(self.rows) + 1, self.name)
        if any(isinstance(value, str) and len(value) > MAX_CELL_CHARACTERS for value in values):
            raise UserError(
                f"{self.name}, {self.unit} {number} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
        self.numbers.append(number)
        self.rows.append(values)
