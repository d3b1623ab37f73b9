"""The tables of an SQLite file, as CSV files. No view, trigger or extension of the file is ever run."""

import csv
import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from hf_okt.core.errors import UserError

DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
MAX_DATABASE_BYTES = 2 * 2**30
SIGNATURE = b"SQLite format 3\0"
_JOURNAL_KIND = slice(18, 20)
_STORED_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite_%'"


def is_database(name: object) -> bool:
    return str(name).lower().endswith(DATABASE_SUFFIXES)


def tables_of(content: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    """Each table that has rows, by its name."""
    if not content.startswith(SIGNATURE):
        raise UserError(f"{name} is not an SQLite database. Export its tables as CSV.")
    image = bytearray(content)
    image[_JOURNAL_KIND] = b"\1\1"  # In memory, SQLite opens no database that asks for a write-ahead log.
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            database.deserialize(image)
            for (table,) in database.execute(_STORED_TABLES).fetchall():
                if rows := _as_csv(database, str(table), name):
                    yield str(table), rows
    except (sqlite3.Error, UnicodeError, MemoryError, OverflowError) as error:
        raise UserError(f"{name} cannot be read as a database ({error}). If it is cut off, copy it again.") from error


def _as_csv(database: sqlite3.Connection, table: str, name: str) -> bytes | None:
    # Unlike `*`, this list leaves out the columns that the file would have SQLite compute.
    columns = [column for (column,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
    text, count = io.StringIO(), 0
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in database.execute(f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(table)}"):
        writer.writerow(cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in row)
        count += 1
        if text.tell() > MAX_DATABASE_BYTES:
            raise UserError(f"{name}: the table {table!r} holds over {MAX_DATABASE_BYTES >> 30} GiB. Keep fewer rows.")
    return text.getvalue().encode() if count else None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
