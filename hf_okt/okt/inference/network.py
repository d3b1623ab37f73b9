"""Ask a trained model about rows of its collator's course."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import send_to_device
from scipy.special import expit

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.core.models.lora import merged_lora
from hf_okt.courses.targets import Kind, targets_of
from hf_okt.okt.collator import Row
from hf_okt.okt.generation.generator import GenerationArguments, Generator
from hf_okt.okt.model.modeling import OKTOutput, TracingModel

OUTCOME_COLUMNS = ["row", "submission", "student", "problem", "kind", "key", "test", "label", "logit"]
_ROWS_WITHOUT_PROMPTS = 256


class Predictor:
    """Results come in the order of the rows. `batch_size` is that of passes through the backbone."""

    def __init__(self, model: TracingModel, collator: Any, batch_size: int | None = None) -> None:
        self.model, self.collator = model.eval(), collator
        # On a CPU one program already keeps the cores busy.
        self.batch_size = batch_size or (1 if model.device.type == "cpu" else 8)

    def token_losses(self, rows: Sequence[Row], description: str | None = None) -> list[np.ndarray]:
        """The loss of each labelled token of each row."""

        def run(batch: list[Row]) -> list[np.ndarray]:
            output: Any = self._forward(self.collator(batch) | {"output_logits": False})
            return [part.numpy() for part in output.token_losses.cpu().split(output.loss_counts[:, 0].long().tolist())]

        with merged_lora(self.model.backbone):
            return sharded(partial(batched, run, size=self.batch_size, key=self._length, description=description), rows)

    def programs(
        self, rows: Sequence[Row], arguments: GenerationArguments, sampled: bool = False, description: str | None = None
    ) -> list[list[str]]:
        generator = Generator(self.model, self.collator, arguments, sampled)
        # Submissions that tie have one prompt and one state, and so one greedy program.
        pairs = zip(self.collator.queries(rows), self.collator.examples(rows), strict=True)
        keys = range(len(rows)) if sampled else [(query.state, tuple(example.prompt)) for query, example in pairs]
        distinct = dict(zip(keys, rows, strict=True))
        programs = sharded(partial(generator, description=description), list(distinct.values()))
        by_key = dict(zip(distinct, programs, strict=True))
        return [by_key[key] for key in keys]

    def outcomes(self, rows: Sequence[Row], description: str | None = None) -> pd.DataFrame:
        """One line for each target that the model predicts: `OUTCOME_COLUMNS`, and `probability`."""
        config = self.model.config
        records = []
        if config.outcomes == "text" or self.model.head:
            in_text = config.outcomes == "text"
            logits = (self._answer_logits if in_text else self._head_logits)(rows, description)
            kinds = [Kind.TEST] if in_text else config.trained_kinds
            for position, (query, row_logits) in enumerate(zip(self.collator.queries(rows), logits, strict=True)):
                submission = query.submission
                ids = position, submission.submission, submission.student, submission.problem
                names = {test["key"]: test["name"] for test in query.problem.test_cases}
                targets = targets_of(submission, query.problem, None, config.label_type)
                records += [
                    (*ids, int(target.kind), target.key, names.get(target.key), target.label, logit)
                    for target, logit in zip(targets, row_logits, strict=False)
                    if target.kind in kinds
                ]
        table = pd.DataFrame(records, columns=OUTCOME_COLUMNS).astype({"label": float, "logit": float})
        return table.assign(probability=expit(table["logit"]))

    def _head_logits(self, rows: Sequence[Row], description: str | None) -> list[list[float]]:
        if self.model.head_reads_prompt:
            collate, size = self.collator.for_generation, self.batch_size
        else:
            collate, size = self.collator.without_prompts, _ROWS_WITHOUT_PROMPTS

        def run(batch: list[Row]) -> list[list[float]]:
            output: Any = self._forward(collate(batch))
            return output.outcome_logits.tolist()

        def whose_history(row: Row) -> str:
            return self.collator.histories.submissions[row.get("state_from") or row["submission"]].student

        return sharded(partial(batched, run, size=size, key=whose_history, description=description), rows)

    def _answer_logits(self, rows: Sequence[Row], description: str | None) -> list[list[float]]:
        """How much likelier the answer `pass` is than `fail`, for each test."""
        counts = [len(query.problem.test_cases) for query in self.collator.queries(rows)]
        questions = [
            {**row, "test": test, "outcome": outcome}
            for row, count in zip(rows, counts, strict=True)
            for test in range(count)
            for outcome in (0, 1)
        ]
        losses = np.array([tokens.sum() for tokens in self.token_losses(questions, description)])
        slope, intercept = self.model.config.calibration[Kind.TEST]
        logits = (losses[0::2] - losses[1::2]) * slope + intercept
        return [part.tolist() for part in np.split(logits, np.cumsum(counts))[:-1]]

    def _length(self, row: Row) -> int:
        (example,) = self.collator.examples([row])
        return len(example.prompt) + len(example.answer)

    @torch.no_grad()
    def _forward(self, batch: dict[str, Any]) -> OKTOutput:
        return self.model(**send_to_device(batch, self.model.device))
