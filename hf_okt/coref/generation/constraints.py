"""Which actions are legal at each step, so that the output reproduces the source and closes what it opens."""

from typing import Any, NamedTuple

from hf_okt.coref.data.segments import NO_WORD, Source
from hf_okt.coref.generation.markers import CLOSE, COPY, END, FIRST_LABEL, NEW, OPEN, SEPARATE, Markers

Mention = tuple[int, int, int]
"""Its first and last piece, and its cluster."""


class State(NamedTuple):
    """What has been written. It never changes, so beams may share one."""

    position: int = 0
    """The next piece to copy."""
    starts: tuple[int, ...] = ()
    """Where each open mention starts. The innermost is last."""
    mentions: tuple[Mention, ...] = ()
    clusters: int = 0
    closing: bool = False
    """Whether the innermost mention has ended, and waits for its cluster."""
    number: int | None = None
    """What that cluster's digits spell so far."""
    done: bool = False


class Step(NamedTuple):
    """What a model is told of a state, as numbers; or of many states, as tensors.

    The fields before `labels` say whether the action of that number is legal.
    """

    copy: Any
    end: Any
    open: Any
    close: Any
    separate: Any
    new: Any
    labels: Any
    """So many labels, from the first, are legal."""
    piece: Any
    """The token that `COPY` writes."""
    clusters: Any
    position: Any
    start: Any
    """Where the innermost open mention starts. If none is open, the current position."""
    depth: Any
    mentions: Any


class Grammar:
    """The legal outputs for one source. Every state has a legal action, and every path ends.

    Markers stand only between words, a mention holds a word, and clusters are numbered as they first close.
    `max_opens` bounds the mentions that start at one word, of which a small model may lose count.
    """

    def __init__(self, source: Source, markers: Markers, max_opens: int | None = None) -> None:
        self.source, self.markers, self._max_opens = source, markers, max_opens
        self._integer, self._two_steps = markers.marking.integer, markers.marking.add_mention_end
        pairs = list(zip([NO_WORD, *source.words], source.words, strict=False))
        self._word_starts = [word not in (NO_WORD, before) for before, word in pairs]
        self._word_ended = [before not in (NO_WORD, word) for before, word in pairs]
        self._last_end = max((position for position, ended in enumerate(self._word_ended) if ended), default=0)
        self._most_mentions = 2 * sum(self._word_starts) - 1  # No more distinct spans can nest.

    def step(self, state: State) -> Step:
        position, starts, mentions, clusters, closing, number, _ = state
        start = starts[-1] if starts else position
        copy = end = opens = close = separate = labelled = False
        labels = 0
        if not closing:
            at_end = position == len(self.source.ids) - 1
            copy = not at_end and not (starts and position == self._last_end)
            end = at_end and not starts
            opens = self._word_starts[position] and len(mentions) + len(starts) < self._most_mentions
            opens = opens and starts.count(position) != self._max_opens
            repeats = mentions and mentions[-1][:2] == (start, position - 1)
            if start < position and self._word_ended[position] and not (repeats and copy):
                separate, close = self._integer, bool(self._two_steps)
                labelled = not (separate or close)
        elif not self._integer:
            labelled = True
        elif number is None:
            labels = min(10, clusters + 1)
        else:
            close, labels = True, max(0, min(10, clusters + 1 - 10 * number)) if number else 0
        new = labelled and clusters < self.markers.marking.max_clusters
        legal = (copy, end, opens, close, separate, new, clusters if labelled else labels)
        return Step(*legal, self.source.ids[position], clusters, position, start, len(starts), len(mentions))

    def after(self, state: State, action: int) -> State:
        if action == COPY:
            return State(state.position + 1, *state[1:])
        if action == END:
            return state._replace(done=True)
        if action == OPEN:
            return state._replace(starts=(*state.starts, state.position))
        if action == SEPARATE or (action == CLOSE and not self._integer):
            return state._replace(closing=True)
        if self._integer and action != CLOSE:
            return state._replace(number=10 * (state.number or 0) + action - FIRST_LABEL)
        cluster = (state.number or 0) if self._integer else state.clusters if action == NEW else action - FIRST_LABEL
        mentions = (*state.mentions, (state.starts[-1], state.position - 1, cluster))
        return State(state.position, state.starts[:-1], mentions, max(state.clusters, cluster + 1))

    def written(self, state: State, action: int) -> int:
        """The token that the action puts into the marked text."""
        if action == COPY:
            return self.source.ids[state.position]
        return self.markers.tokens[FIRST_LABEL + state.clusters if action == NEW else action]

    def action_of(self, state: State, token: int) -> int:
        """The action of a token, be it of the marked text or an action's own."""
        action = self.markers.action_of(token)
        return NEW if not self._integer and action == FIRST_LABEL + state.clusters else action


def is_legal(step: Step, action: int) -> bool:
    return bool(step[action]) if action < FIRST_LABEL else action - FIRST_LABEL < step.labels
