"""Read what PHP's `serialize` wrote. An object is a dict of its properties, so no class is ever looked up."""

import re
from typing import Any

from hf_okt.core.tables.cells import MAX_NESTING

_START = re.compile(
    rb'N;|(?P<number>[bid]):(?P<digits>[^;]{1,40});|[rR]:\d+;|s:(?P<length>\d{1,9}):"|'
    rb'(?:a|O:\d+:"[^"]{1,200}"):(?P<count>\d{1,9}):\{'
)


def read_php(text: str) -> Any:
    """Raises `ValueError` for text that is cut off or changed: a string states its length in bytes."""
    return _value(text.encode(), 0, 0)[0]


def _value(content: bytes, start: int, depth: int) -> tuple[Any, int]:
    """The value, and where it ends. A reference to an earlier value is None."""
    if depth > MAX_NESTING or not (match := _START.match(content, start)):
        raise ValueError(f"no value at byte {start}")
    end = match.end()
    if match["number"]:
        return (float if match["number"] == b"d" else int)(match["digits"]), end
    if match["length"]:
        end += int(match["length"])
        if not content.startswith(b'";', end):
            raise ValueError(f"the string at byte {start} has another length than it states")
        return content[match.end() : end].decode(errors="replace"), end + 2
    if not match["count"]:
        return None, end
    entries = {}
    for _ in range(int(match["count"])):
        key, end = _value(content, end, depth + 1)
        # The name of a private property follows its class, between NUL bytes.
        entries[str(key).rpartition("\0")[2]], end = _value(content, end, depth + 1)
    if not content.startswith(b"}", end):
        raise ValueError(f"the array at byte {start} does not end")
    is_list = content.startswith(b"a", start) and list(entries) == list(map(str, range(len(entries))))
    return list(entries.values()) if is_list else entries, end + 1
