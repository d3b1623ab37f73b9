"""The Trainer of a classifier, on batches of any of the collator's shapes."""

import logging
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import EvalPrediction
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_okt.core.distributed.launch import gathered
from hf_okt.core.finetune.classifier import ClassifierTrainer
from hf_okt.core.finetune.labelling import Encoder
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.models.loading import Built
from hf_okt.drift.collator import INDEXED, PLAIN, REPLAYED, DataCollatorForWildTime, shape_of
from hf_okt.drift.metrics import Accuracy
from hf_okt.drift.modeling import DriftConfig, DriftModel

logger = logging.getLogger(__name__)

_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "labels")


class DriftTrainer(ClassifierTrainer):
    """Trains a `DriftModel` with a `DataCollatorForWildTime`, in steps of texts of like length."""

    def row_metrics(self, found: EvalPrediction) -> dict[str, float]:
        predictions = found.predictions["logits"].argmax(-1)
        return Accuracy(keep_in_memory=True).compute(predictions=predictions, references=found.label_ids)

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


def new_trainer(built: Built, config: DriftConfig, run: Any, args: Any, before: Path | None) -> DriftTrainer:
    """`before` is the model to go on from, in place of the pretrained backbone."""
    collator = DataCollatorForWildTime(load_tokenizer(config, run.trust_remote_code))
    model = DriftModel.for_training(config, args, run.trust_remote_code)
    if before:
        with gathered(model.parameters()):
            model.load_weights(before / SAFE_WEIGHTS_NAME)
    encoder, rows = Encoder(model, collator.tokenizer), built.splits["train"]
    training: list[Any] = _examples(encoder, rows)
    if config.method == "replay":
        training = [(each, {"period": period}) for each, period in zip(training, rows["period"][:], strict=True)]
    validation = _examples(encoder, built.splits["validation"]) if "validation" in built.splits else []
    validation.sort(key=lambda example: len(example[0]["input_ids"]))
    for note in encoder.notes():
        logger.warning(note)
    return DriftTrainer(model, args, collator, train_dataset=training, eval_dataset=validation or None)


def _examples(encoder: Encoder, rows: Dataset) -> list[tuple[Any, int]]:
    return list(zip(encoder(rows["text"][:]), (encoder.labels[label] for label in rows["label"][:]), strict=True))
