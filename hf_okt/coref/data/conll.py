"""Read and write the columns of CoNLL-2012."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from hf_okt.core.errors import UserError
from hf_okt.coref.data.documents import Clusters, Document, Span

BEGIN = re.compile(r"#\s*begin document\s*(?:\((.*)\)|([^;\s]*));?\s*(?:part\s+(\d+))?", re.IGNORECASE)
_END = re.compile(r"#\s*end document", re.IGNORECASE)
_BRACKET = re.compile(r"(\()?(\d+)(\))?")
_BRACKETS = re.compile(r"(?:\|?(?:\(\d++\)?|\d++\)))++")
_NOTHING = ("", "-", "_")
_WORD, _SPEAKER, _FULL_WIDTH = 3, 9, 12

Row = tuple[int, list[str]]
"""A line's number and its columns."""


def read_conll(text: str, source: str, stem: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each document, after where it is. Its id is its name, or else its file's `stem`, with `#part` for any but `0`."""
    name, begun, unnamed = None, 0, 0
    sentences: list[list[Row]] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if begin := BEGIN.match(line.strip()):
            if name is not None:
                break
            if not (name := begin[1] or begin[2]):
                unnamed += 1
                name = stem if unnamed == 1 or begin[3] else f"{stem}-{unnamed}"
            name += "" if begin[3] in (None, "0") else f"#{begin[3]}"
            begun, sentences = number, [[]]
        elif name is not None and _END.match(line.strip()):
            yield f"{source}, line {begun}", {"document": name, **_document(list(filter(None, sentences)), source)}
            name = None
        elif not line.strip():
            sentences.append([])
        elif line.startswith("#") and (name is None or not _ends_as_a_word(line)):
            continue
        elif name is None:
            raise UserError(f"{source}, line {number} is outside any document. Put `#begin document (NAME)` above it.")
        else:
            cells = [cell.strip() for cell in line.split("\t")] if "\t" in line.strip() else line.split()
            sentences[-1].append((number, cells))
    if name is not None:
        raise UserError(f"{source}: the document of line {begun} has no `#end document`. Is the file cut off?")


def _ends_as_a_word(line: str) -> bool:
    """A word or a document's name may start with `#`, as a comment does."""
    _, *others = line.split()
    return bool(others and (others[-1] in _NOTHING or _BRACKETS.fullmatch(others[-1])))


def _document(sentences: list[list[Row]], source: str) -> dict[str, Any]:
    if all(2 <= len(cells) <= _WORD for sentence in sentences for _, cells in sentence):  # The word and its mentions.
        sentences = [[(number, [*[""] * _WORD, *cells[-2:]]) for number, cells in own] for own in sentences]
    rows = [row for sentence in sentences for row in sentence]
    is_narrow = all(len(cells) <= _WORD + 1 for _, cells in rows)
    for number, cells in rows:
        if len(cells) <= _WORD or (is_narrow and _BRACKETS.fullmatch(cells[_WORD])):
            raise UserError(
                f"{source}, line {number} has {len(cells)} columns. "
                "Give the document, the part, the word's number, the word and, last, its mentions."
            )
    speakers = [[_speaker(cells) for _, cells in sentence] for sentence in sentences]
    return {
        "sentences": [[cells[_WORD] for _, cells in sentence] for sentence in sentences],
        "speakers": speakers if any(map(any, speakers)) else None,
        "clusters": _clusters(rows, source),
    }


def _speaker(cells: list[str]) -> str:
    return "" if len(cells) < _FULL_WIDTH or cells[_SPEAKER] in _NOTHING else cells[_SPEAKER].replace("_", " ")


def _clusters(rows: list[Row], source: str) -> Clusters:
    clusters: dict[str, list[Span]] = {}
    opened: dict[str, list[int]] = defaultdict(list)
    for word, (number, cells) in enumerate(rows):
        # An editor may have stripped an empty last column, or added a tab after a full one.
        cell = next(filter(None, reversed(cells[_WORD + 1 :])), "")
        if cell in _NOTHING:
            continue
        if not _BRACKETS.fullmatch(cell):
            raise UserError(f"{source}, line {number} ends in {cell[:40]!r}. Write mentions as (3, 3), (3) or -.")
        for opens, cluster, closes in _BRACKET.findall(cell):
            spans = clusters.setdefault(cluster, [])
            opened[cluster] += [word] * len(opens)
            if closes and not opened[cluster]:
                raise UserError(f"{source}, line {number} closes a mention of {cluster} that is not open. Mend it.")
            if closes:
                spans.append((opened[cluster].pop(), word))
    for cluster, starts in opened.items():
        if starts:
            raise UserError(f"{source}, line {rows[starts[0]][0]} opens a mention of {cluster} that is never closed.")
    return list(clusters.values())


def conll_lines(documents: Iterable[Document]) -> Iterator[str]:
    """Twelve columns, of which those that a document knows nothing of hold `-`."""
    for document in documents:
        name, part = re.fullmatch(r"(.+?)(?:#(\d+))?", _cell(document["document"])).groups("0")  # type: ignore[union-attr]
        marks, word = _marks(document["clusters"]), 0
        yield f"#begin document ({name}); part {part}\n"
        for number, sentence in enumerate(document["sentences"]):
            speakers = document["speakers"][number] if document["speakers"] else [""] * len(sentence)
            for position, (text, speaker) in enumerate(zip(sentence, speakers, strict=True)):
                cells = [name.lstrip("#"), int(part), position, _cell(text), *"-----", _cell(speaker), "-"]
                yield "\t".join(map(str, [*cells, "|".join(marks[word + position]) or "-"])) + "\n"
            word += len(sentence)
            yield "\n"
        yield "#end document\n"


def _cell(text: str) -> str:
    return "_".join(text.split()) or "-"


def _marks(clusters: Clusters) -> dict[int, list[str]]:
    """At each word, outer mentions open first and close last."""
    marks = defaultdict(list)
    mentions = sorted((first, -last, number) for number, cluster in enumerate(clusters) for first, last in cluster)
    for first, negated, number in mentions:
        marks[first].append(f"({number})" if first == -negated else f"({number}")
    for first, negated, number in reversed(mentions):
        if first != -negated:
            marks[-negated].append(f"{number})")
    return marks
