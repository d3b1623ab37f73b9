"""From clusters to a segment's targets, and from any output back to clusters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from hf_okt.core.errors import UserError
from hf_okt.coref.data.documents import Clusters, Document, Span, grouped, nested
from hf_okt.coref.data.segments import NO_WORD, Segmenter, Source
from hf_okt.coref.generation.alignment import align
from hf_okt.coref.generation.constraints import Grammar, State
from hf_okt.coref.generation.markers import CLOSE, COPY, END, FIRST_LABEL, NEW, OPEN, Markers


def encode(source: Source, clusters: Iterable[Iterable[Sequence[int]]], markers: Markers) -> dict[str, list[int]]:
    """`labels` are what the model predicts, and `decoder_labels` what it reads. Both end in EOS.

    Left out are the mentions that reach outside the segment, and each that crosses an earlier one.
    """
    words, kind = set(source.words), markers.marking.seq2seq_type
    owners = {(a, b): n for n, cluster in enumerate(clusters) for a, b in cluster if a in words and b in words}
    grammar, state, actions, text = Grammar(source, markers), State(), [], []
    for action in _actions(source, owners, markers):
        token = grammar.written(state, action)
        if kind != "short_seq" or action != COPY or state.starts or token in markers.sentence:
            actions.append(markers.tokens[action])
            text.append(token)
        state = grammar.after(state, action)
    labels = text if markers.marking.predicts_words else actions
    return {"labels": labels, "decoder_labels": labels if kind == "tagging" else text}


def _actions(source: Source, owners: Mapping[Span, int], markers: Markers) -> Iterator[int]:
    spans = nested(owners)
    if not markers.marking.integer and (count := len(set(map(owners.get, spans)))) > markers.marking.max_clusters:
        raise UserError(f"A segment has {count} clusters. Raise --max_clusters to that, or shorten the segments.")
    opening, closing = Counter(first for first, _ in spans), defaultdict(list)
    for span in reversed(spans):
        closing[span[1]].append(owners[span])
    numbers: dict[int, int] = {}
    for word, following in pairwise(source.words):
        yield from [OPEN] * opening.pop(word, 0)
        yield COPY
        for owner in closing[word] if word != following else ():
            is_new = owner not in numbers
            yield from markers.closing(numbers.setdefault(owner, len(numbers)), is_new)
    yield END


def parse(output: Iterable[int], source: Source, markers: Markers, affine: bool = True) -> Clusters:
    """The clusters that the tokens mark, as spans of the document's words. Whatever is malformed is passed over.

    Text that differs from the source is aligned to it.
    """
    text, marked = _read(output, source, markers)
    places = align(text, source.ids[:-1], markers.sentence[1], affine)
    words = [NO_WORD if place is None else source.words[place] for place in places]
    owners: dict[Span, str] = {}
    for start, end, cluster in marked:
        if found := [word for word in words[start:end] if word != NO_WORD]:
            owners.setdefault((found[0], found[-1]), cluster)
    return grouped(owners)


def _read(output: Iterable[int], source: Source, markers: Markers) -> tuple[list[int], list[tuple[int, int, str]]]:
    """The text without markers, and each mention's range in it, with its cluster."""
    text: list[int] = []
    starts: list[int] = []
    marked: list[tuple[int, int, str]] = []
    seen, label = set[str](), ""
    for token in output:
        action = markers.action_of(token)
        if action == END:
            break
        if action == COPY:
            text += source.ids[len(text) : len(text) + 1] if token == markers.tokens[COPY] else [token]
        elif action == OPEN:
            starts.append(len(text))
        is_label = action >= FIRST_LABEL
        if markers.marking.integer and is_label:
            label += str(action - FIRST_LABEL)
            continue
        if not markers.marking.integer:
            label = str(action - FIRST_LABEL) if is_label else str(len(seen)) if action == NEW else ""
        if starts and (action == CLOSE if markers.marking.integer else label):
            start = starts.pop()
            if label:
                marked.append((start, len(text), label))
                seen.add(label)
        label = ""
    return text, marked


def examples(documents: Iterable[Document], segmenter: Segmenter, setting: str, length: int) -> list[dict[str, Any]]:
    """What the collator takes, for each segment. A document's own `setting`, if it has one, overrides `length`."""
    return [
        {"corpus": document.get("corpus"), "input_ids": source.ids, "word_ids": source.words}
        | encode(source, document["clusters"], segmenter.markers)
        for document in documents
        for source in segmenter(document, document.get(setting) or length)
    ]
