"""What a task's reader gives, and how `hf-okt inspect` shows it."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from hf_okt.core.arguments import option
from hf_okt.core.errors import UserError
from hf_okt.core.tables.sheet import Skipped, tally
from hf_okt.core.terminal import printable

logger = logging.getLogger(__name__)
_ROWS_NAMED = 5


@dataclass
class Reading:
    """Data as it was read, before any filter or split. `rows` has a column `split` where the source gives one."""

    source: str
    format: str
    rows: pd.DataFrame
    counts: dict[str, int]
    """What `inspect --json` prints."""
    columns: dict[str, str] = field(default_factory=dict)
    """What each of our columns was taken from."""
    warnings: Sequence[str] = ()
    skipped_rows: Sequence[Skipped] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    """How many rows were left out, by reason. A reader that gives `skipped_rows` need not count them."""
    tables: dict[str, dict[str, str]] = field(default_factory=dict)
    """In place of `columns`, those of each table by its name."""
    facts: Sequence[str] = ()
    """Lines that `inspect` shows below the counts."""

    def __post_init__(self) -> None:
        self.skipped = self.skipped or tally(self.skipped_rows)
        if self.rows.empty:
            reasons = "".join(f" Skipped {count:,}: {reason}." for reason, count in self.skipped.items())
            raise UserError(f"{self.source} holds no row that can be used.{reasons} Check the file, and --columns.")

    @property
    def name(self) -> str:
        """The source without its folders, for files that may be shared."""
        return Path(self.source).resolve().name

    def notes(self) -> list[str]:
        return [*(f"Skipped {count:,}: {reason}." for reason, count in self.skipped.items()), *self.warnings]


@dataclass
class InspectionArguments:
    json: bool = option(False, "Print the counts as one JSON object.")
    skipped: bool = option(False, "Name every skipped row, not only the first few for each reason.")

    def __post_init__(self) -> None:
        if self.json and self.skipped:
            raise UserError("--json prints the counts alone. Leave out --skipped.")


def show_reading(
    reading: Reading, arguments: InspectionArguments, lengths: Mapping[str, Sequence[int]], more: Sequence[str] = ()
) -> None:
    """`lengths` gives the values of each measure, such as the words of an answer. `more` are further lines."""
    if arguments.json:
        print(json.dumps({**reading.counts, "skipped": dict(reading.skipped)}), flush=True)
    else:
        lines = [*_description(reading, arguments.skipped), *_lengths(lengths), *([""] if more else []), *more]
        print(printable("\n".join(lines)), flush=True)
    for warning in reading.warnings:
        warn(warning)


def warn(message: str) -> None:
    """Of the user's data, whose text the message may quote."""
    logger.warning("Warning: %s", printable(message))


def _description(reading: Reading, every_row: bool) -> Iterator[str]:
    yield f"{reading.source} (format: {reading.format})"
    tables = {"Columns": reading.columns} | {f"Columns of {name}": own for name, own in reading.tables.items()}
    for heading, columns in tables.items():
        if columns:
            yield f"\n{heading}"
            yield from (f"  {ours:<20}{theirs}" for ours, theirs in columns.items())
    yield "\nCounts"
    yield from (f"{count:>10,}  {name.replace('_', ' ')}" for name, count in reading.counts.items())
    for reason, count in reading.skipped.items():
        yield f"{count:>10,}  skipped: {reason}"
        groups = (group for group in reading.skipped_rows if group.reason == reason and group.rows)
        yield from (f"{'':14}{_rows(group, every_row)}" for group in groups)
    if not reading.skipped:
        yield f"{0:>10}  skipped"
    if reading.facts:
        yield from ("", *reading.facts)
    if "split" in reading.rows:
        sizes = reading.rows["split"].value_counts(sort=False)
        yield f"\nIts own splits: {', '.join(f'{size:,} {split}' for split, size in sizes.items())}"


def _rows(group: Skipped, every_row: bool) -> str:
    shown = group.rows if every_row else group.rows[:_ROWS_NAMED]
    more = f" and {len(group.rows) - len(shown):,} more (--skipped names them)" if len(shown) < len(group.rows) else ""
    return f"{group.source}, {group.unit}{'s' * (len(group.rows) > 1)} {', '.join(map(str, shown))}{more}"


def _lengths(measures: Mapping[str, Sequence[int]]) -> Iterator[str]:
    yield f"\n{'Lengths':<30}{'least':>9}{'median':>9}{'95%':>9}{'most':>9}"
    for name, values in measures.items():
        if len(values):
            points = np.percentile(values, [0, 50, 95, 100], method="nearest")
            yield f"  {name:<28}{''.join(f'{point:>9,}' for point in points)}"
