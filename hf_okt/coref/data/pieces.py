"""Documents that other coreference systems have preprocessed: into BERT's word pieces, or into one list of words."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

from hf_okt.coref.data.documents import flat
from hf_okt.coref.data.words import split_sentences

_FRAME = ("[CLS]", "[SEP]", "<s>", "</s>")
_PIECE_MARK = re.compile("^(##(?=.)|[▁Ġ])")


def is_in_pieces(row: Mapping[str, Any]) -> bool:
    sentences = row["sentences"]
    if not sentences or not isinstance(sentences, list) or not all(isinstance(own, list) for own in sentences):
        return False
    return bool(row["subtoken_map"]) or all(own[:1] == ["[CLS]"] for own in sentences)


def from_pieces(row: Mapping[str, Any]) -> dict[str, Any]:
    """Here `sentences` are segments, and the two maps and the clusters count pieces through the document."""
    pieces = flat(row["sentences"])
    numbers = row["subtoken_map"] or list(accumulate(not piece.startswith("##") for piece in pieces))
    speakers = flat(row["speakers"]) if row["speakers"] else [""] * len(pieces)
    sentence_map = row["sentence_map"] or [0] * len(pieces)
    if not len(pieces) == len(numbers) == len(speakers) == len(sentence_map):
        raise ValueError("the maps have other lengths than the pieces")
    kept = [position for position, piece in enumerate(pieces) if piece not in _FRAME]
    groups = [list(group) for _, group in groupby(kept, numbers.__getitem__)]
    words = ["".join(_PIECE_MARK.sub("", pieces[position]) for position in group) for group in groups]
    word_of = {position: word for word, group in enumerate(groups) for position in group}
    clusters = row["clusters"] and [[[word_of[first], word_of[last]] for first, last in own] for own in row["clusters"]]
    sentence_of = [sentence_map[group[0]] for group in groups] if row["sentence_map"] else None
    return in_sentences(words, sentence_of, [speakers[group[0]] for group in groups]) | {"clusters": clusters}


def from_words(row: Mapping[str, Any], open_ended: bool) -> dict[str, Any]:
    """Here `sentences` is one list of words. With `open_ended`, a mention ends before its second number."""
    clusters = row["clusters"]
    if clusters and open_ended:
        clusters = [[[first, end - 1] for first, end in cluster] for cluster in clusters]
    return in_sentences(row["sentences"], row["sentence_map"], row["speakers"]) | {"clusters": clusters}


def in_sentences(
    words: Sequence[str], sentence_of: Sequence[Any] | None, speakers: Sequence[str] | None
) -> dict[str, Any]:
    """Without a sentence's number for each word, the punctuation ends the sentences."""
    if any(own and len(own) != len(words) for own in (sentence_of, speakers)):
        raise ValueError("the lists differ in length")
    if sentence_of:
        sizes = [len(list(group)) for _, group in groupby(sentence_of)]
    else:
        sizes = list(map(len, split_sentences(words, [""] * len(words))))
    cuts = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
    return {
        "sentences": [words[cut] for cut in cuts],
        "speakers": [speakers[cut] for cut in cuts] if speakers and any(speakers) else None,
    }
