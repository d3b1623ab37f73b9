"""Make one table of the submissions of several exports, and one row for each author of a submission."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence

from hf_okt.core.errors import listing
from hf_okt.core.tables.columns import parse_mapping
from hf_okt.core.tables.table import Table, frame_of


def with_terms(exports: Mapping[str, Table], mapping: str | None) -> list[Table]:
    """Folders that hold exports of the same problems are terms, as in `spring/hw1.zip` and `autumn/hw1.zip`."""
    tables, top = list(exports.values()), posixpath.commonpath(list(exports))
    paths = [name.removeprefix(top).lstrip("/") for name in exports]
    if "term" in parse_mapping(mapping) or any("term" in t.found for t in tables) or not all("/" in p for p in paths):
        return tables
    terms = [path.partition("/")[0] for path in paths]
    held = {(term, key) for term, table in zip(terms, tables, strict=True) for key in _keys(table) if key}
    if len({key for _, key in held}) < len(held):  # No submission is in two terms: these are downloads of one.
        return tables
    taught = {(term, problem) for term, table in zip(terms, tables, strict=True) for problem in table.text("problem")}
    if not (again := [name for name, times in Counter(name for _, name in taught).items() if name and times > 1]):
        return tables
    warning = (
        f"The folders {listing(dict.fromkeys(terms))} were read as terms, since the problems {listing(sorted(again))} "
        "occur in several. If they are no terms, set --columns term="
    )
    pairs = zip(terms, tables, strict=True)
    return [table.having("term", [term] * len(table), "the export's folder").warning(warning) for term, table in pairs]


def joined(tables: Sequence[Table], name: str) -> Table:
    """Exports overlap, so each submission is taken from the first that has its code, else from the first of all."""
    if len(tables) == 1:
        return tables[0]
    seen: set[tuple[str | None, ...]] = set()
    rows = [list(zip(_keys(table), table.cells("code"), strict=True)) for table in tables]
    with_code = {key for own in rows for key, code in own if key and code is not None}
    parts = []
    for table, own in zip(tables, rows, strict=True):
        spare = [key in seen or (code is None and key in with_code) for key, code in own]
        parts.append(table.without(["already in another export" if is_spare else None for is_spare in spare]))
        seen.update(key for (key, _), is_spare in zip(own, spare, strict=True) if key and not is_spare)
    columns = dict.fromkeys(column for part in parts for column in part.found)
    origins = {column: dict.fromkeys(p.found[column] for p in parts if column in p.found) for column in columns}
    return Table(
        name,
        frame_of({column: [cell for part in parts for cell in part.cells(column)] for column in columns}),
        {column: " or ".join(origins[column]) for column in columns},
        [f"{row} of {part.name.removeprefix(name).lstrip(':/ ')}" for part in parts for row in part.row_numbers],
        parts[0].unit,
        [skipped for part in parts for skipped in part.skipped_rows],
        list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        list(dict.fromkeys(column for part in parts for column in part.unread)),
        next(filter(None, (part.date_order for part in parts)), None),
    )


def _keys(table: Table) -> list[tuple[str | None, ...] | None]:
    """What makes two rows one submission: its id, else its time and code. Without either, no two are the same."""
    rows = zip(*map(table.cells, ("student", "problem", "submission", "time", "code")), strict=True)
    return [
        (student, problem, given) if given else None if time is None else (student, problem, str(time), code)
        for student, problem, given, time, code in rows
    ]


def for_each_author(table: Table, authors: Sequence[Sequence[str | None]], origin: str) -> Table:
    """A group's submission becomes one row for each member. `authors` has at least one item for each row."""
    rows = [(position, author) for position, group in enumerate(authors) for author in group]
    ids = table.text("submission")
    uses = Counter(ids[row] for row, _ in rows)  # A group that has parted is in the history of each member.
    own_ids = [f"{ids[row]}/{author}" if ids[row] and uses[ids[row]] > 1 else ids[row] for row, author in rows]
    table = table.take([position for position, _ in rows]).having("student", [author for _, author in rows], origin)
    if shared := sum(len(group) > 1 for group in authors):
        table = table.warning(
            f"{table.name}: {shared:,} of the submissions are a group's, and count for each member. "
            "Keep a group in one split with --split_file, or the model is tested on programs that it has seen."
        )
    return table.having("submission", own_ids) if "submission" in table.found else table
