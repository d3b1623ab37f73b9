"""`hf-okt train topics`."""

from collections.abc import Mapping, Sequence
from typing import Any

from transformers import DataCollatorWithPadding

from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.finetune.classifier import ClassifierTrainer, ClassifierTrainingArguments
from hf_okt.core.finetune.model import TuningSettings
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.training import run as runs

from .builder import TopicsBuilder
from .modeling import TopicsConfig, TopicsModel

_CLASSES = [BaseDataArguments, runs.BackboneRunArguments, TuningSettings, ClassifierTrainingArguments]
_DEFAULTS = {"model_name_or_path": "sentence-transformers/all-MiniLM-L6-v2"}


def main(argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    data, run, settings, args = runs.parse_training("hf-okt train topics", _CLASSES, argv, _DEFAULTS, recipe)
    config = TopicsConfig(**vars(settings) | {"reading": data.stored()})
    if not (started := runs.start_run(config, args, lambda: TopicsBuilder(data))):
        return
    built, checkpoint = started
    config.topics = sorted(built.rows_in("all").unique("topic"))
    config.num_outputs = len(config.topics)
    tokenizer = load_tokenizer(config, run.trust_remote_code)
    examples = {
        split: [{**tokenizer(row["post"], truncation=True), "label": config.topics.index(row["topic"])} for row in rows]
        for split, rows in built.splits.items()
    }
    model, collator = TopicsModel.for_training(config, args, run.trust_remote_code), DataCollatorWithPadding(tokenizer)
    trainer = ClassifierTrainer(model, args, collator, examples["train"], examples.get("validation"))
    runs.fit(trainer, run, built, checkpoint)
    runs.finish_run(trainer)
