"""Cut a document into overlapping segments of a tokenizer's pieces."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from hf_okt.coref.data.documents import Document, flat
from hf_okt.coref.data.words import is_attached, plain
from hf_okt.coref.generation.markers import Markers

NO_WORD = -1
MAX_PIECES = 12
"""A longer word, or name of a speaker, is read up to here."""


class Source(NamedTuple):
    """A segment's pieces, ending in EOS, and the word of the document that each belongs to. Tags have `NO_WORD`."""

    ids: Sequence[int]
    words: Sequence[int]


class Segmenter:
    def __init__(self, tokenizer: Any, markers: Markers) -> None:
        self.tokenizer, self.markers = tokenizer, markers
        self._reserved = {*tokenizer.all_special_ids, *markers.added}
        self._unknown = tokenizer.pad_token_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id

    def __call__(self, document: Document, length: int) -> list[Source]:
        """Segments of at most `length` pieces, unless one word and its tags are more."""
        marking, words = self.markers.marking, flat(document["sentences"])
        speakers = flat(document.get("speakers") or ()) if marking.speakers else []
        pieces = self._pieces([*words, *speakers])
        ends = list(accumulate(map(len, document["sentences"])))
        boundaries = set(ends)
        opening, closing = ([tag] if marking.mark_sentence else [] for tag in self.markers.sentence)

        def before(word: int, is_first: bool) -> list[int]:
            tags = opening if is_first or word in boundaries else []
            if speakers and (is_first or speakers[word] != speakers[word - 1]):
                return [*tags, self.markers.speaker[0], *pieces[speakers[word]], self.markers.speaker[1]]
            return tags

        def after(word: int, is_last: bool) -> list[int]:
            return closing if is_last or word + 1 in boundaries else []

        def source(start: int, end: int) -> Source:
            placed = []
            for word in range(start, end):
                placed += [(tag, NO_WORD) for tag in before(word, word == start)]
                placed += [(piece, word) for piece in pieces[words[word]]]
                placed += [(tag, NO_WORD) for tag in after(word, word == end - 1)]
            return Source(*map(list, zip(*placed, (self.tokenizer.eos_token_id, NO_WORD), strict=True)))

        costs = [len(before(n, n == 0)) + len(pieces[word]) + len(after(n, False)) for n, word in enumerate(words)]
        spans = _windows(costs, ends, lambda start: length - 1 - len(before(start, True)) - len(closing))
        return [source(start, end) for start, end in spans]

    def _pieces(self, words: Iterable[str]) -> dict[str, list[int]]:
        """Each word has a piece, and none is a marker, whatever it spells."""
        distinct, found = list(dict.fromkeys(words)), {}
        texts = [f" {plain(word)[:200]}" for word in distinct]
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        for word, ids in zip(distinct, self.tokenizer(texts, **options)["input_ids"] if texts else (), strict=True):
            if len(ids) > 1 and is_attached(plain(word)) and not self.tokenizer.decode(ids[:1]).strip():
                ids = ids[1:]
            found[word] = [self._unknown if n in self._reserved else n for n in ids[:MAX_PIECES]] or [self._unknown]
        return found


def _windows(costs: list[int], ends: list[int], room: Callable[[int], int]) -> Iterator[tuple[int, int]]:
    """Ranges of words that end where sentences do and overlap by half. Only a sentence that does not fit is cut."""
    totals, start, covered = [0, *accumulate(costs)], 0, 0
    while covered < len(costs):
        limit = max(start + 1, bisect_right(totals, totals[start] + room(start)) - 1)
        *inner, end = (whole := ends[bisect_right(ends, start) : bisect_right(ends, limit)]) or [limit]
        if end > covered:
            yield start, (covered := end)
        if inner:
            start = min((abs(2 * totals[word] - totals[start] - totals[end]), word) for word in inner)[1]
        else:
            start = end if whole else (start + end + 1) // 2
