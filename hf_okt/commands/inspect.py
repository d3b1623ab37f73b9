"""`hf-okt inspect`: what was understood of the data, and what was skipped. It imports no torch."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.console import printable
from hf_okt.core.data.raw_data import Reading, warn
from hf_okt.core.tables.sheet import Skipped
from hf_okt.core.task import Task

_ROWS_NAMED = 5


def main(task: Task, argv: Sequence[str]) -> None:
    data, arguments = parse_arguments(f"hf-okt inspect {task.name}", [task.data_flags, task.inspect_flags], argv)
    found = task.inspect(data, arguments)
    if arguments.json:
        print(json.dumps({**found.reading.counts, "skipped": dict(found.reading.skipped)}), flush=True)
    else:
        more = [*(f"{count:>10,}  {name}" for name, count in found.counts.items()), *found.more]
        parts = _description(found.reading, arguments.skipped), _lengths(found.lengths), more
        print(printable("\n\n".join(filter(None, map("\n".join, parts)))), flush=True)
    for warning in found.reading.warnings:
        warn(warning)
    for example in found.examples:
        print(f"\n{printable(example)}")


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
    unit = group.unit if len(group.rows) == 1 else f"{group.unit}s"
    return f"{group.source}, {unit} {', '.join(map(str, shown))}{more}"


def _lengths(measures: Mapping[str, Sequence[int]]) -> Iterator[str]:
    if measures:
        yield f"{'Lengths':<30}{'least':>9}{'median':>9}{'95%':>9}{'most':>9}"
    for name, values in measures.items():
        if len(values):
            points = np.percentile(values, [0, 50, 95, 100], method="nearest")
            yield f"  {name:<28}{''.join(f'{point:>9,}' for point in points)}"
