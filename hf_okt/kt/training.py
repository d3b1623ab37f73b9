"""`hf-okt train kt`: from a log of answers to a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hf_okt.core.arguments import option
from hf_okt.core.training import run as runs
from hf_okt.core.training.trainer import BaseTrainingArguments
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import KTBuilder
from hf_okt.kt.configuration import KTConfig, ModelSettings
from hf_okt.kt.models import model_class
from hf_okt.kt.trainer import KTTrainer
from hf_okt.kt.windows import Encoder, WindowArguments

_DEFAULTS = {
    "windows": "consecutive",
    "num_train_epochs": 10,
    "early_stopping_patience": 3,
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.05,
    "weight_decay": 0.1,
}


@dataclass
class RunArguments(runs.RunArguments, WindowArguments):
    model_type: str = option("rasch_dkt", "The model: rasch_dkt, dkt, sakt, akt, or one of your own.")

    def __post_init__(self) -> None:
        runs.RunArguments.__post_init__(self)
        WindowArguments.__post_init__(self)


def main(argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    train(*parse(argv, recipe))


def parse(
    argv: Sequence[str], recipe: Mapping[str, Any] | None = None, program: str = "hf-okt train kt"
) -> tuple[DataArguments, RunArguments, KTConfig, BaseTrainingArguments]:
    classes = [DataArguments, RunArguments, ModelSettings, BaseTrainingArguments]
    data, run, settings, args = runs.parse_training(
        program, classes, argv, lambda chosen: _DEFAULTS | model_class(chosen.model_type).recipe, recipe
    )
    return data, run, model_class(run.model_type).config_class(**vars(settings) | {"reading": data.stored()}), args


def train(data: DataArguments, run: RunArguments, config: KTConfig, args: BaseTrainingArguments) -> None:
    if not (started := runs.start_run(config, args, lambda: KTBuilder(data))):
        return
    built, checkpoint = started
    encoder = Encoder(config.learn(built.splits["train"]))
    training = encoder.windows(built.splits["train"], run.stride_for(config.max_len))
    validation = sorted(encoder.windows(built.splits.get("validation", ())), key=lambda window: len(window.correct))
    model = model_class(run.model_type)(config)
    trainer = KTTrainer(model, args, train_dataset=training, eval_dataset=validation or None)
    runs.fit(trainer, run, built, checkpoint)
    runs.finish_run(trainer)
