"""A trained model's scores for a table of answers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import send_to_device

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.grading.collator import DataCollatorForGrading
from hf_okt.grading.folder import load_model
from hf_okt.grading.reading import TEXTS

_ROWS_AT_ONCE = 32


class Predictor:
    def __init__(self, model: str | Path, **options: Any) -> None:
        """The options are those of `from_pretrained`."""
        self.model = load_model(model, **options)
        tokenizer = self.model.stored_tokenizer(options.get("token"), options.get("trust_remote_code", False))
        self.collator, self._wording = self.model.collator(tokenizer), self.model.wording()

    def scores(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with `predicted_score`, its parts `head_score` and `wording_score`, and `truncated`."""
        found = sharded(
            lambda own: batched(self._pass, own, _ROWS_AT_ONCE, _characters, "Grading"), rows[TEXTS].to_dict("records")
        )
        by_head, by_wording, truncated = map(np.array, zip(*found, strict=True))
        config = self.model.config
        blend = config.fitted_head_share * by_head + (1 - config.fitted_head_share) * by_wording
        # Graded answers seldom include an empty one, so the model would give it a middling score.
        scores = np.where(rows["student_answer"] == "", 0, blend).clip(config.lowest, config.highest)
        return rows.assign(predicted_score=scores, head_score=by_head, wording_score=by_wording, truncated=truncated)

    @torch.no_grad()
    def _pass(self, rows: list[Any]) -> list[tuple[float, float, bool]]:
        logits = self.model(**send_to_device(self.collator(rows), self.model.device)).logits[:, 0].cpu().numpy()
        by_head, by_wording = map(self.model.scores_of, (logits, self._wording.predict(pd.DataFrame(rows))))
        return list(zip(by_head, by_wording, (self.collator.encode(row).truncated for row in rows), strict=True))


def _characters(row: Mapping[str, str]) -> int:
    return sum(map(len, row.values()))


def truncation_notes(truncated: Iterable[bool], collator: DataCollatorForGrading) -> list[str]:
    flags = list(truncated)
    note = (
        f"{sum(flags):,} of {len(flags):,} rows are cut to {collator.max_length} tokens: first the question, then the "
        "reference, and the student's answer last."
    )
    return [note] * any(flags)
