"""Find where the pieces of an output are in its source."""

from collections.abc import Sequence

import numpy as np
from Bio.Align import PairwiseAligner

_GAP_OPENING = -0.01
"""Small, so that it only chooses among the alignments with the most matches."""


def align(text: Sequence[int], source: Sequence[int], sentence_end: int, affine: bool) -> list[int | None]:
    """For each piece of `text`, the position of the same piece in `source`, or None. The positions rise.

    Skipping pieces of the source is free. With `affine`, each run of them costs a little, which keeps a mention's
    pieces together. Sentences are aligned one by one, if both sides have as many.
    """
    if list(text) == list(source):
        return list(range(len(source)))
    aligner = PairwiseAligner(mode="global", match_score=1, mismatch_score=-1, gap_score=0)
    aligner.open_deletion_score = _GAP_OPENING * affine
    ours, theirs = _sentences(text, sentence_end), _sentences(source, sentence_end)
    if len(ours) != len(theirs):
        ours, theirs = [slice(0, len(text))], [slice(0, len(source))]
    places: list[int | None] = [None] * len(text)
    for own, other in zip(ours, theirs, strict=True):
        if text[own] and source[other]:
            best = next(aligner.align(np.array(source[other], np.int32), np.array(text[own], np.int32)))
            for there, here in best.indices.T.tolist():
                if min(there, here) >= 0 and source[other.start + there] == text[own.start + here]:
                    places[own.start + here] = other.start + there
    return places


def _sentences(pieces: Sequence[int], sentence_end: int) -> list[slice]:
    ends = [position + 1 for position, piece in enumerate(pieces) if piece == sentence_end]
    return list(map(slice, [0, *ends], [*ends, len(pieces)]))
