"""A document, as every reader gives it and as the builder's rows hold it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

MAX_WORDS = 200_000

Span = tuple[int, int]
"""A mention's first and last word, counted from 0 through the document."""
Clusters = list[list[Span]]
Document = Mapping[str, Any]
"""Has `document` (an id), `sentences` of words, `speakers` of the same shape or None, and `clusters` or None."""


def flat(sentences: Iterable[Iterable[str]]) -> list[str]:
    return [word for sentence in sentences for word in sentence]


def distinct(clusters: Iterable[Iterable[Sequence[int]]]) -> Clusters:
    """Each mention once, in the first cluster that has it. Mentions and clusters come in the order of the text."""
    owners: dict[Span, int] = {}
    for number, cluster in enumerate(clusters):
        for first, last in cluster:
            owners.setdefault((first, last), number)
    return grouped(owners)


def grouped(owners: Mapping[Span, Any]) -> Clusters:
    """The mentions that have the same owner, in the order of the text."""
    clusters: dict[Any, list[Span]] = {}
    for span in sorted(owners):
        clusters.setdefault(owners[span], []).append(span)
    return list(clusters.values())


def large_enough(clusters: Clusters, min_num_mentions: int | None) -> Clusters:
    return [cluster for cluster in clusters if len(cluster) >= (min_num_mentions or 1)]


def nested(spans: Iterable[Span]) -> list[Span]:
    """The spans in the order in which they open, less each that crosses an earlier one."""
    kept: list[Span] = []
    ends: list[int] = []
    for first, last in sorted(spans, key=lambda span: (span[0], -span[1])):
        while ends and ends[-1] < first:
            ends.pop()
        if not ends or last <= ends[-1]:
            kept.append((first, last))
            ends.append(last)
    return kept


def fault_of(document: Document) -> str | None:
    """What is wrong with a document from a user's file, and the remedy."""
    sentences, speakers, clusters = document["sentences"], document["speakers"], document["clusters"]
    if not _is_list_of(str, 2, sentences):
        return 'write the sentences as lists of words, like [["Ann", "left", "."]].'
    if (size := sum(map(len, sentences))) > MAX_WORDS:
        return f"the document has over {MAX_WORDS:,} words. Split it, as into chapters."
    if speakers and not (_is_list_of(str, 2, speakers) and list(map(len, speakers)) == list(map(len, sentences))):
        return "the speakers do not have the shape of the sentences. Give one for each word, or none."
    if any("\ud800" <= character <= "\udfff" for character in set("".join(flat([*sentences, *(speakers or ())])))):
        return "the text holds half of a character, written like \\ud83d. Remove it."
    if clusters is not None and not _is_list_of(int, 3, clusters):
        return "write the clusters as lists of [first word, last word], like [[[0, 0], [4, 5]]]."
    for span in (span for cluster in clusters or () for span in cluster):
        if len(span) != 2 or not 0 <= span[0] <= span[1] < size:
            return f"the mention {list(span)} is not [first word, last word], from 0 to {size - 1}. Mend it."
    return None


def _is_list_of(kind: type, depth: int, value: object) -> bool:
    if not depth:
        return type(value) is kind
    return isinstance(value, list | tuple) and all(_is_list_of(kind, depth - 1, item) for item in value)
