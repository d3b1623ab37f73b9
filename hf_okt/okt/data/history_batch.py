"""The histories of a batch as tensors, in windows: consecutive steps that the LSTM reads in one run."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from hf_okt.courses.features import centred
from hf_okt.courses.history import History, Submission, Timeline
from hf_okt.courses.queries import Query

STEP_OUTCOMES = 6
_WINDOWS_PER_HISTORY = 10


class TextNumbers(dict[str, int]):
    """Numbers texts in the order in which they are first asked for."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def history_batch(queries: Sequence[Query], texts: TextNumbers) -> dict[str, torch.Tensor]:
    """`outcomes` is (windows, steps, 6). `window` and `length` say for each query where its history ends.

    `step`, `statement`, `code` and, where there are any, `embedding` have one entry for each past submission.
    """
    starts = [(query.history.timeline, _window_start(query)) for query in queries]
    ends: dict[tuple[Timeline, int], int] = {}
    for start, query in zip(starts, queries, strict=True):
        ends[start] = max(query.history.end, ends.get(start, 0))
    windows = [History(timeline, start, end) for (timeline, start), end in ends.items()]
    longest = max(1, *(window.length for window in windows))
    outcomes = np.zeros((len(windows), longest, STEP_OUTCOMES), np.float32)
    past: list[tuple[int, str, Submission]] = []
    for number, window in enumerate(windows):
        problems = window.timeline.problems
        for position, step in enumerate(window.steps):
            outcomes[number, position] = _outcomes(step)
            past += [(number * longest + position, problems[each.problem].statement, each) for each in step]
    numbers = {start: number for number, start in enumerate(ends)}
    indices = {
        "step": [step for step, _, _ in past],
        "statement": [texts[statement] for _, statement, _ in past],
        "code": [texts[each.code or ""] for _, _, each in past],
        "window": [numbers[start] for start in starts],
        "length": [query.history.end - start for (_, start), query in zip(starts, queries, strict=True)],
    }
    batch = {name: torch.tensor(values, dtype=torch.long) for name, values in indices.items()}
    if size := max(query.settings.embedding_size for query in queries):
        vectors = [np.zeros(size) if each.embedding is None else each.embedding for _, _, each in past]
        batch["embedding"] = torch.from_numpy(np.array(vectors, np.float32).reshape(-1, size))
    return {**batch, "outcomes": torch.from_numpy(outcomes)}


def _window_start(query: Query) -> int:
    """Past `max_history`, each query's history starts one step later, and a window for each would be too slow.

    So windows start only at every tenth of `max_history`, and the LSTM may skip the oldest tenth of a history.
    """
    stride = max(1, query.settings.max_history // _WINDOWS_PER_HISTORY)
    return math.ceil(query.history.start / stride) * stride


def _outcomes(step: list[Submission]) -> tuple[float, ...]:
    """Whether the step was scored; its mean, best and worst score; its share of zeros; its size."""
    size = math.log(len(step)) / 2
    if not (known := [centred(each.score) for each in step if each.score is not None]):
        return 0, 0, 0, 0, 0, size
    return 1, sum(known) / len(known), max(known), min(known), known.count(-1) / len(known), size
