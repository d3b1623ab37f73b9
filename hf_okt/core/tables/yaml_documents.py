"""Read an exported YAML file as lists, dicts and text, within limits. Tags are ignored, so no object is ever built."""

import re
from typing import Any

import yaml

from hf_okt.core.errors import UserError
from hf_okt.core.tables.cells import MAX_NESTING, TOO_DEEP

MAX_VALUES_PER_CHARACTER = 10
"""Aliases can make a short file stand for a huge one."""
_DOCUMENT_MARKER = re.compile(r"^(?:---|\.\.\.)[ \t]*(?=\r?$)", re.MULTILINE)


def read_yaml(text: str, name: str) -> Any:
    """The file as one document, whatever markers stand between its parts. Every scalar is text: `007` is not 7."""
    try:
        return _build(_DOCUMENT_MARKER.sub("", text), name)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise UserError(f"{name} is not valid YAML ({cause}). If it is cut off, export it again.") from error


def _build(text: str, name: str) -> Any:
    # From events, since the library's composer recurses in C, where deep nesting would end the process.
    open_items: list[list[Any]] = [[]]
    starts: list[tuple[str | None, int]] = []
    anchors: dict[str | None, tuple[Any, int]] = {}
    count = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if isinstance(event, yaml.CollectionStartEvent):
            if len(starts) == MAX_NESTING:
                raise UserError(f"{name}, line {line}: {TOO_DEEP}")
            open_items.append([])
            starts.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            items, (anchor, count_before) = open_items.pop(), starts.pop()
            value = _mapping(items, name, line) if isinstance(event, yaml.MappingEndEvent) else items
            anchors[anchor] = value, count - count_before
            open_items[-1].append(value)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = event.value, 1
            open_items[-1].append(event.value)
            count += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UserError(f"{name}, line {line}: *{event.anchor} stands for nothing. Export the file again.")
            open_items[-1].append(anchors[event.anchor][0])
            count += anchors[event.anchor][1]
            if count > MAX_VALUES_PER_CHARACTER * len(text):
                raise UserError(
                    f"{name}, line {line}: its aliases repeat too much, over {MAX_VALUES_PER_CHARACTER} values for "
                    "each character of the file. Export the file again."
                )
    if len(open_items[0]) > 1:
        raise UserError(f"{name} holds several YAML documents. Keep one.")
    return next(iter(open_items[0]), None)


def _mapping(items: list[Any], name: str, line: int) -> dict[str, Any]:
    mapping = {key: value for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)}
    if 2 * len(mapping) < len(items):
        raise UserError(f"{name}: before line {line}, a key occurs twice or is not text. Export the file again.")
    return mapping
