"""CorefUD: CoNLL-U, with mentions as brackets in `Entity=` of its last column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from hf_okt.core.errors import UserError
from hf_okt.coref.data.documents import Span

SIGNS = re.compile(r"^# *(newdoc|sent_id|global\.Entity)\b", re.MULTILINE)
_COMMENT = re.compile(r"#\s*(newdoc|global\.Entity|speaker)\b(?:\sid)?\s*=?(.*)")
_ID = re.compile(r"\d+(?P<mark>[-.]\d+)?")
_BRACKET = re.compile(r"\((?P<opens>[^()]+)(?P<alone>\))?|(?P<closes>[^()]+)\)")
_BRACKETS = re.compile(r"(?:\([^()]++\)?|[^()]++\))++")
_WIDTH = 10


class _Document:
    def __init__(self, name: str, line: int) -> None:
        self.name, self.line, self.size = name, line, 0
        self.sentences: list[list[str]] = [[]]
        self.speakers: list[list[str]] = [[]]
        self.clusters: dict[str, list[Span]] = defaultdict(list)
        self.opened: dict[str, list[tuple[int, int]]] = defaultdict(list)
        """For each entity, the first word and the line of each mention that is open."""

    def mark(self, brackets: str, id_field: int, first: int, line: int, left_out: Counter[str]) -> None:
        """`first` is the next word, on an empty node. A mention in several parts, `e1[2/2]`, keeps its first."""
        if not _BRACKETS.fullmatch(brackets):
            raise ValueError(f"Entity={brackets[:40]} cannot be read. Write mentions like (e1-person-1 and e1).")
        for bracket in _BRACKET.finditer(brackets):
            fields = (bracket["opens"] or bracket["closes"]).split("-")
            entity = fields[id_field if bracket["opens"] and id_field < len(fields) else 0]
            if bracket["opens"]:
                self.opened[entity].append((first, line))
            if bracket["alone"] or bracket["closes"]:
                if not self.opened[entity]:
                    raise ValueError(f"it closes a mention of {entity[:40]} that is not open. Mend it.")
                start, (name, _, part) = self.opened[entity].pop()[0], entity.partition("[")
                if part and not part.startswith("1/"):
                    left_out["a later part of a mention"] += 1
                elif start >= self.size:
                    left_out["a mention without words"] += 1
                else:
                    self.clusters[name].append((start, self.size - 1))


def read_conllu(text: str, source: str, stem: str, left_out: Counter[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each document, after where it is. Its words are the syntactic ones, so `du` is `de` and `le`."""
    documents, id_field, speaker, annotated = [_Document(stem, 1)], 0, "", "Entity" in text
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        document = documents[-1]
        if comment := _COMMENT.match(line):
            value = comment[2].strip()
            if comment[1] == "newdoc":
                documents.append(_Document(value or f"{stem}-{len(documents)}", number))
            elif comment[1] == "speaker":
                speaker = value
            else:
                id_field = next((at for at, field in enumerate(value.split("-")) if field in ("eid", "GRP")), 0)
        elif not line.strip():
            document.sentences.append([])
            document.speakers.append([])
            speaker = ""
        elif not line.startswith("#"):
            try:
                _add_word(document, line.strip().split("\t"), speaker, id_field, number, left_out)
            except ValueError as error:
                raise UserError(f"{source}, line {number}: {error}") from None
    for document in documents if documents[0].size or len(documents) == 1 else documents[1:]:
        if unclosed := [line for starts in document.opened.values() for _, line in starts]:
            raise UserError(f"{source}, line {min(unclosed)} opens a mention that is never closed. Is it cut off?")
        yield (
            f"{source}, line {document.line}",
            {
                "document": document.name,
                "sentences": document.sentences,
                "speakers": document.speakers,
                "clusters": list(document.clusters.values()) if annotated else None,
            },
        )


def _add_word(
    document: _Document, cells: list[str], speaker: str, id_field: int, line: int, left_out: Counter[str]
) -> None:
    if len(cells) != _WIDTH or not (own_id := _ID.fullmatch(cells[0])):
        raise ValueError(
            f"it has {len(cells)} columns. CoNLL-U has {_WIDTH}, parted by tabs, and starts with a number."
        )
    first = document.size
    if not own_id["mark"]:
        document.sentences[-1].append(cells[1])
        document.speakers[-1].append(speaker)
        document.size += 1
    for attribute in cells[-1].split("|"):
        if attribute.startswith("Entity="):
            document.mark(attribute.removeprefix("Entity="), id_field, first, line, left_out)
