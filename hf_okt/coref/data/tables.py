"""Documents as the rows of a table, such as JSON Lines, and the segment files of Seq2seqCoref."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Source, Table, check_mapping, read_table
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.pieces import from_pieces, from_words, in_sentences, is_in_pieces
from hf_okt.coref.data.words import split_text

_COLUMNS = {
    "document": ("doc_key", "doc_id", "document_id", "id"),
    "sentences": ("sentence", "cased_words", "text", "tokens", "words"),
    "speakers": ("speaker",),
    "clusters": ("gold_clusters", "mention_clusters", "span_clusters"),
    "split": (),
    "subtoken_map": (),
    "offset": (),
    "sentence_map": ("sent_id",),
    "part_id": (),
}
_OF_FLAT_WORDS = ("speaker", "sentid", "partid", "spanclusters")
_TAGS = ("<speaker>", "</speaker>", "<sentence>", "</sentence>", "</s>")

Placed = tuple[str, dict[str, Any]]
"""Where a document is, and the document."""


def read_rows(source: Source, arguments: DataArguments) -> tuple[str, Table, list[Placed]]:
    """The format, the table, and its documents, which are yet to be checked."""
    required = ["sentences", "document", "subtoken_map"] if arguments.format == "segments" else ["sentences"]
    table = read_table(source, _COLUMNS, required, mapping=arguments.columns, encoding=arguments.encoding)
    check_mapping(arguments.columns, list(_COLUMNS), [table])
    if arguments.format == "segments" or table.found.keys() >= {"document", "subtoken_map", "offset"}:
        return "segments", table, list(_of_segments(table))
    return "table", table, list(_of_rows(table))


def _of_rows(table: Table) -> Iterator[Placed]:
    given_as = plain_name(table.found["sentences"])
    is_text, is_flat = given_as == "text", given_as in ("casedwords", "tokens", "words")
    if not is_flat:  # Elsewhere, these names have other meanings.
        table = table.lacking(*(ours for ours, name in table.found.items() if plain_name(name) in _OF_FLAT_WORDS))
    columns = {
        "document": table.ids("document"),
        "sentences": table.parse("sentences", _words_of_text if is_text else cells.structure),
        "speakers": table.parse("speakers", cells.structure),
        "clusters": table.parse("clusters", cells.structure),
        "split": table.text("split"),
        "part": table.whole_ids("part_id"),
        **{name: table.parse(name, cells.structure) for name in ("subtoken_map", "sentence_map")},
    }
    for position, values in enumerate(zip(*columns.values(), strict=True)):
        row = dict(zip(columns, values, strict=True))
        if is_text and row["clusters"]:
            raise table.error(position, "clusters", "clusters count words, so give `sentences` in place of `text`.")
        if plain_name(table.found.get("clusters", "")) == "mentionclusters" and row["clusters"]:
            try:
                row["clusters"] = _through_the_document(row["clusters"], row["sentences"])
            except (TypeError, ValueError, LookupError):
                raise table.error(position, "clusters", "write each mention as [sentence, start, end].") from None
        try:
            if is_in_pieces(row):
                row |= from_pieces(row)
            elif is_flat and row["sentences"] and all(isinstance(word, str) for word in row["sentences"]):
                row |= from_words(row, open_ended=given_as == "casedwords")
        except (TypeError, ValueError, LookupError, AttributeError):
            message = "its words, their maps, its speakers and its clusters do not fit. Preprocess it again."
            raise table.error(position, "sentences", message) from None
        digest = hashlib.sha256(json.dumps(row["sentences"], default=repr).encode()).hexdigest()[:12]
        row["document"] = (row["document"] or digest) + ("" if row["part"] in (None, "0") else f"#{row['part']}")
        yield table.where(position), row


def _words_of_text(cell: Any) -> list[list[str]]:
    return split_text(cells.verbatim(cell))[0]


def _through_the_document(clusters: Any, sentences: Any) -> list[list[list[int]]]:
    """PreCo counts words within a sentence, and leaves the end out."""
    offsets = dict(enumerate([0, *accumulate(map(len, sentences))]))
    return [[[offsets[n] + start, offsets[n] + end - 1] for n, start, end in cluster] for cluster in clusters]


def _of_segments(table: Table) -> Iterator[Placed]:
    """Put the words together again, so that any tokenizer and length can be used. Stored targets are not read."""
    names = ("sentences", "subtoken_map", "sentence_map", "clusters")
    rows = [
        dict(zip(names, row, strict=True))
        for row in zip(*(table.parse(n, cells.structure) for n in names), strict=True)
    ]
    positions = defaultdict(list)
    for position, key in enumerate(table.text("document")):
        positions[(key or "").rpartition("_")[0]].append(position)
    for name, own in positions.items():
        try:
            yield table.where(own[0]), {"document": name, **_rejoined([rows[position] for position in own])}
        except (TypeError, ValueError, LookupError, AttributeError):
            raise table.error(
                own[0], "document", "this document's segments are not whole. Preprocess it again."
            ) from None


def _rejoined(segments: list[Mapping[str, Any]]) -> dict[str, Any]:
    """A speaker has the number of a word in these files, and a word without pieces has one too."""
    pieces: dict[int, list[str]] = {}
    sentence_of: dict[int, int] = {}
    for segment in segments:
        pairs = zip(segment["subtoken_map"], segment["sentences"], strict=True)
        pieces |= {n: [piece for _, piece in group] for n, group in groupby(pairs, lambda pair: pair[0])}
        sentence_of |= zip(segment["subtoken_map"], segment["sentence_map"] or (), strict=False)
    numbers, words, speakers, speaker = [], [], [], ""
    for number in sorted(pieces):
        text = "".join(piece for piece in pieces[number] if piece not in _TAGS)
        if "<speaker>" in pieces[number]:
            speaker = text.replace("▁", " ").strip(" -")
        elif text:
            numbers.append(number)
            words.append(text.replace("▁", " ").strip())
            speakers.append(speaker)
    place = {number: position for position, number in enumerate(numbers)}
    return {
        **in_sentences(words, list(map(sentence_of.get, numbers)) if sentence_of else None, speakers),
        "clusters": [[[place[first], place[last]] for first, last in cluster] for cluster in segments[0]["clusters"]],
    }
