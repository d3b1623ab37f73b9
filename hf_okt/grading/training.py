"""`hf-okt train grading`: from graded answers to a model folder."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.finetune.classifier import ClassifierTrainingArguments
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.training import run as runs
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.builder import GradingBuilder
from hf_okt.grading.configuration import GradingConfig, ModelSettings
from hf_okt.grading.inference import truncation_notes
from hf_okt.grading.modeling import GradingModel
from hf_okt.grading.trainer import GradingTrainer

logger = logging.getLogger(__name__)

_DEFAULTS = {
    "model_name_or_path": "cross-encoder/nli-deberta-v3-xsmall",
    "lora": True,
    "num_train_epochs": 1,
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.1,
    "weight_decay": 0.01,
    "head_learning_rate": 5e-4,
}


def _rates(chosen: Any) -> dict[str, float]:
    return {"learning_rate": 8e-4 if chosen.lora else 5e-5}


def main(argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    train(*parse(argv, recipe))


def parse(
    argv: Sequence[str], recipe: Mapping[str, Any] | None = None, program: str = "hf-okt train grading"
) -> tuple[DataArguments, runs.BackboneRunArguments, GradingConfig, ClassifierTrainingArguments]:
    classes = [DataArguments, runs.BackboneRunArguments, ModelSettings, ClassifierTrainingArguments]
    data, run, settings, args = runs.parse_training(program, classes, argv, _rates, {**_DEFAULTS, **(recipe or {})})
    return data, run, GradingConfig(**vars(settings) | {"reading": data.stored()}), args


def train(
    data: DataArguments, run: runs.BackboneRunArguments, config: GradingConfig, args: ClassifierTrainingArguments
) -> None:
    if not (started := runs.start_run(config, args, lambda: GradingBuilder(data))):
        return
    built, checkpoint = started
    config.learn(built.splits["train"].to_pandas()["score_avg"])  # It may refuse them: before any download.
    tokenizer = load_tokenizer(config, run.trust_remote_code)
    model = GradingModel.for_training(config, args, run.trust_remote_code)
    collator = model.collator(tokenizer)
    training = built.splits["train"].to_list()
    validation = sorted(built.splits.get("validation", ()), key=lambda row: len(collator.encode(row).input_ids))
    for note in truncation_notes([collator.encode(row).truncated for row in training + validation], collator):
        logger.warning(note)
    trainer = GradingTrainer(model, args, collator, train_dataset=training, eval_dataset=validation or None)
    runs.fit(trainer, run, built, checkpoint)
    runs.finish_run(trainer)
