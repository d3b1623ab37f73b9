"""Read a table of posts, or an export of one."""

from pathlib import Path
from typing import Any

from datasets import Features, Value

from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.export import locate, read_export
from hf_okt.core.data.raw_data import Reading
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.table import frame_of, read_table

FEATURES = Features(post=Value("string"), topic=Value("string"))
_COLUMNS = {"post": ("text",), "topic": ("label",)}


def read_posts(arguments: BaseDataArguments, source: Any = None) -> Reading:
    source = locate(arguments.data) if source is None else source
    if isinstance(source, Path) and source.is_dir():
        rows = read_export(Files(source), "topics", FEATURES)
        return Reading(str(source), "export", rows, {"rows": len(rows)})
    table = read_table(source, _COLUMNS, list(_COLUMNS), mapping=arguments.columns, encoding=arguments.encoding)
    pairs = zip(table.text("post"), table.text("topic"), strict=True)
    table = table.without([None if all(pair) else "no post or no topic" for pair in pairs])
    rows = frame_of({column: table.text(column) for column in _COLUMNS})
    return Reading(table.name, "table", rows, {"rows": len(rows)}, table.found, table.warnings, table.skipped_rows)
