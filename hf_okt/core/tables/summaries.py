"""Rows that sum a table up, such as a spreadsheet's `Total`, and are no rows of it."""

import re
from collections.abc import Sequence

from hf_okt.core.tables import cells
from hf_okt.core.tables.sheet import TOTALS
from hf_okt.core.tables.table import Table

_WORDS = (
    r"(grand |sub-?)?totals?|totaal|totale|sum|summe|somme|gesamt\w*|count|anzahl|rows|records|average|avg|mean|"
    r"median|mittelwert|moyenne|promedio|minimum|maximum|std ?dev|итого|合计|总计|合計"
)
_LABEL = re.compile(rf"(?P<word>{_WORDS})\W{{0,3}}|min|max|.{{1,200}} ({_WORDS})|total .{{1,40}}", re.IGNORECASE)
_LAST_ROWS = 10


def without_summaries(table: Table, labels: Sequence[str], texts: Sequence[str] = ()) -> Table:
    """Skip each row that has a label such as `Total` or `Week 1 total` in one of the columns `labels`, and nothing in
    the others or in `texts`. Among the last rows, numbers may stand there if the label is such a word alone.

    `sum` may be a problem, so a label that any ordinary row bears too marks nothing.
    """
    columns = {column: table.cells(column) for column in (*labels, *texts)}
    reasons: list[str | None] = [None] * len(table)
    for column in labels:
        names = {cell for cell in columns[column] if isinstance(cell, str)}
        matches = {name: match for name in names if (match := _LABEL.fullmatch(name.strip()))}
        rows: dict[str, list[int]] = {name: [] for name in matches}
        for position, cell in enumerate(columns[column] if rows else ()):
            if isinstance(cell, str) and cell in rows:
                rows[cell].append(position)
        others = [own for name, own in columns.items() if name != column]
        for name, positions in rows.items():
            beside = [own[position] for own in others for position in positions if not cells.is_absent(own[position])]
            is_footer = positions[0] >= max(1, len(table) - _LAST_ROWS) and len(positions) == 1
            if not beside or (is_footer and matches[name]["word"] and all(map(cells.is_number, beside))):
                for position in positions:
                    reasons[position] = TOTALS
    return table.without(reasons) if any(reasons) and not all(reasons) else table
