"""The Trainer of a classifier, on batches of any of the collator's shapes."""

from typing import Any

from transformers import EvalPrediction

from hf_okt.core.finetune.classifier import ClassifierTrainer
from hf_okt.drift.collator import INDEXED, PLAIN, REPLAYED, shape_of
from hf_okt.drift.metrics import Accuracy

_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "labels")


def _metrics(found: EvalPrediction) -> dict[str, float]:
    predictions = found.predictions["logits"].argmax(-1)
    return Accuracy(keep_in_memory=True).compute(predictions=predictions, references=found.label_ids)


class DriftTrainer(ClassifierTrainer):
    """Trains a `DriftModel` with a `DataCollatorForWildTime`, in steps of texts of like length."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **{"compute_metrics": _metrics} | named)

    def model_inputs(self, batch: Any) -> dict[str, Any]:
        """Indices, metadata and other columns stay behind."""
        shape = shape_of(batch)
        if shape in (REPLAYED, INDEXED):
            return self.model_inputs(batch[shape == INDEXED])
        inputs = batch if shape == PLAIN else {**batch[0], "labels": batch[1]}
        return {name: inputs[name] for name in _INPUTS if name in inputs}

    def row_lengths(self, rows: Any) -> list[int] | None:
        if not hasattr(rows, "__len__"):
            return None
        return [len(self.model_inputs(rows[position])["input_ids"]) for position in range(len(rows))]
