"""A trained model's scores for a table of answers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import send_to_device

from hf_okt.core.distributed.processes import sharded_batches
from hf_okt.core.errors import UserError
from hf_okt.core.pipelines import ONE_AT_A_TIME
from hf_okt.grading.collator import DataCollatorForGrading
from hf_okt.grading.modeling import GradingModel
from hf_okt.grading.reading import TEXTS, read_requests

_ROWS_AT_ONCE = 32


class Pipeline:
    def __init__(self, model: GradingModel, tokenizer: Any) -> None:
        self.model, self.collator, self._wording = model, model.collator(tokenizer), model.wording()

    def __call__(self, requests: Sequence[Mapping[str, Any]] | None = None, /, **request: Any) -> Any:
        """Return `{"predicted_score": ..., "truncated": ...}` for `question`, `desired_answer` and `student_answer`.

        For a batch, pass a list of dicts and get a list. Their other keys are passed over.
        """
        batch = [request] if requests is None else list(requests)
        if (requests is not None and request) or not all(
            isinstance(r, Mapping) and r.keys() >= {*TEXTS} for r in batch
        ):
            raise UserError("Give `question=`, `desired_answer=` and `student_answer=`, or a list of dicts of them.")
        if not batch:
            return []
        rows = read_requests(pd.DataFrame([[each[field] for field in TEXTS] for each in batch], None, TEXTS, object))
        with ONE_AT_A_TIME:
            results = self.scores(rows)[["predicted_score", "truncated"]].to_dict("records")
        return results[0] if requests is None else results

    def scores(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with `predicted_score`, its parts `head_score` and `wording_score`, and `truncated`."""
        found = sharded_batches(self._pass, rows[TEXTS].to_dict("records"), _ROWS_AT_ONCE, _characters, "Grading")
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
    return [note] if any(flags) else []
