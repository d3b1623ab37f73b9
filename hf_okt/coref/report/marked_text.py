"""A document's words, with the mentions that open and close at each."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from hf_okt.coref.data.documents import Clusters, Document, flat, nested
from hf_okt.coref.data.words import PRONOUNS, is_attached
from hf_okt.coref.scorer import score

_PARAGRAPH_WORDS = 80


@dataclass
class Word:
    """`opens` holds the numbers of clusters, from 1 for the largest. 0 is any singleton."""

    text: str
    spaced: bool
    opens: list[int] = field(default_factory=list)
    closes: int = 0


@dataclass(frozen=True)
class DocumentPage:
    name: str
    trained_on: bool
    conll_f1: float | None
    paragraphs: list[list[Word]]
    entities: list[tuple[str, int]]
    """What each cluster of several mentions is most often called, and its size."""
    singletons: int
    hidden: int
    """Mentions that cross another, which a page cannot show."""


def document_page(document: Document, clusters: Clusters) -> DocumentPage:
    texts = flat(document["sentences"])
    words = [Word(text, _is_spaced(before, text)) for before, text in zip(["", *texts], texts, strict=False)]
    ranked = sorted((cluster for cluster in clusters if len(cluster) > 1), key=len, reverse=True)
    numbers = {span: number for number, cluster in enumerate(ranked, 1) for span in cluster}
    shown, inside = nested(span for cluster in clusters for span in cluster), set[int]()
    for first, last in shown:
        words[first].opens.append(numbers.get((first, last), 0))
        words[last].closes += 1
        inside.update(range(first + 1, last + 1))
    cuts = [0]
    for end in accumulate(map(len, document["sentences"])):
        if end == len(words) or (end - cuts[-1] >= _PARAGRAPH_WORDS and end not in inside):
            cuts.append(end)
    return DocumentPage(
        document["document"],
        document["split"] == "train",
        None if document["clusters"] is None else score([document["clusters"]], [clusters])["conll_f1"],
        [words[cut] for cut in map(slice, cuts, cuts[1:])],
        [(_name_of([" ".join(texts[a : b + 1]) for a, b in cluster]), len(cluster)) for cluster in ranked],
        len(clusters) - len(ranked),
        sum(map(len, clusters)) - len(shown),
    )


def _is_spaced(before: str, text: str) -> bool:
    opening = ("(", "[", "\N{LEFT DOUBLE QUOTATION MARK}", "\N{LEFT SINGLE QUOTATION MARK}")
    return before not in opening and (text in (*opening, '"', "'", "--", "\N{EM DASH}", "&") or not is_attached(text))


def _name_of(mentions: list[str]) -> str:
    return Counter([text for text in mentions if text.lower() not in PRONOUNS] or mentions).most_common(1)[0][0]
