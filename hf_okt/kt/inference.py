"""A trained model's probabilities: of recorded answers, and of the next answer on any skill."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import send_to_device

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.kt.collator import DataCollatorForKT
from hf_okt.kt.modeling import KTModel
from hf_okt.kt.windows import Encoder, Window, WindowArguments, seen_before

_PAIRS_AT_ONCE = 2**20
_SKILLS_AT_ONCE = 200


def table_of(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """One row for each interaction. `position` counts from 1, and `seen` is how many come before it."""
    columns: dict[str, list[Any]] = {
        name: [] for name in ("student", "position", "seen", "skills", "questions", "correct")
    }
    for row in rows:
        length = len(row["correct"])
        more = {
            "student": [row["student"]] * length,
            "position": range(1, length + 1),
            "seen": seen_before(row["tied"]),
        }
        for name, values in columns.items():
            values.extend(more[name] if name in more else row[name])
    return pd.DataFrame(columns | {"questions": pd.Series(columns["questions"], dtype=object)})


class Predictor:
    def __init__(self, model: KTModel) -> None:
        self.model, self.encoder = model, Encoder(model.config)
        self._collator = DataCollatorForKT(model.config.num_skills)

    def answers(self, rows: Sequence[Mapping[str, Any]], arguments: WindowArguments) -> pd.DataFrame:
        """The `table_of` the students, with each answer's `probability` from what came before it."""
        windows = self.encoder.windows(rows, arguments.stride_for(self.model.config.max_len))
        return table_of(rows).assign(probability=np.concatenate(self._probabilities(windows)))

    def mastery(self, histories: Sequence[tuple[Window, int]], skills: Sequence[str]) -> np.ndarray:
        """(histories, skills): the chance of a right answer next, after so many interactions of each history."""
        parts = [skills[start : start + _SKILLS_AT_ONCE] for start in range(0, len(skills), _SKILLS_AT_ONCE)]
        windows = [self.encoder.asking(history, length, part) for history, length in histories for part in parts]
        return np.concatenate([[], *self._probabilities(windows)]).reshape(len(histories), len(skills))

    def _probabilities(self, windows: Sequence[Window]) -> list[np.ndarray]:
        longest = max((len(window.correct) for window in windows), default=1)
        size = min(256, _PAIRS_AT_ONCE // longest**2 + 1)
        return sharded(lambda own: batched(self._pass, own, size, lambda w: len(w.correct), "Predicting"), windows)

    @torch.no_grad()
    def _pass(self, windows: list[Window]) -> list[np.ndarray]:
        logits = self.model(**send_to_device(self._collator(windows), self.model.device)).logits.cpu().double()
        chances = zip(logits.sigmoid().numpy(), windows, strict=True)
        return [row[window.context : len(window.correct)] for row, window in chances]
