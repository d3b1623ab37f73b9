"""`hf-okt train drift`: from dated, labelled text to a model folder."""

import copy
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from accelerate.utils import release_memory
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_okt.core.distributed.launch import gathered
from hf_okt.core.distributed.processes import once
from hf_okt.core.errors import UserError
from hf_okt.core.finetune.classifier import ClassifierTrainingArguments
from hf_okt.core.models.backbone import load_tokenizer
from hf_okt.core.models.loading import Built
from hf_okt.core.training import run as runs
from hf_okt.core.training.checkpoints import LATEST, checkpoints_in
from hf_okt.core.training.samplers import data_seed
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.builder import DriftBuilder
from hf_okt.drift.collator import DataCollatorForWildTime
from hf_okt.drift.configuration import DriftConfig, ModelSettings
from hf_okt.drift.examples import Encoder
from hf_okt.drift.folder import stage_folders
from hf_okt.drift.modeling import DriftModel
from hf_okt.drift.stream import stages
from hf_okt.drift.trainer import DriftTrainer

logger = logging.getLogger(__name__)

_DEFAULTS = {
    "model_name_or_path": "sentence-transformers/all-MiniLM-L6-v2",
    "num_train_epochs": 2,
    "learning_rate": 1e-4,
    "head_learning_rate": 2e-2,
    "per_device_train_batch_size": 32,
    "per_device_eval_batch_size": 64,
    "warmup_steps": 0.1,
    "weight_decay": 0.01,
}


def main(argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    train(*parse(argv, recipe))


def parse(
    argv: Sequence[str], recipe: Mapping[str, Any] | None = None, program: str = "hf-okt train drift"
) -> tuple[DataArguments, runs.BackboneRunArguments, DriftConfig, ClassifierTrainingArguments]:
    classes = [DataArguments, runs.BackboneRunArguments, ModelSettings, ClassifierTrainingArguments]
    data, run, settings, args = runs.parse_training(program, classes, argv, _DEFAULTS, recipe)
    return data, run, DriftConfig(**vars(settings) | {"reading": data.stored()}), args


def train(
    data: DataArguments, run: runs.BackboneRunArguments, config: DriftConfig, args: ClassifierTrainingArguments
) -> None:
    config.check_backbone_settings()
    once(lambda: _check_folder(config, args))
    if not (started := runs.start_run(config, args, lambda: DriftBuilder(data))):
        return
    built, checkpoint = started
    config.learn(built.splits)
    if config.stream:
        _train_stream(run, config, args, built)
    else:
        _train_one(run, config, args, built, checkpoint)


def _check_folder(config: DriftConfig, args: ClassifierTrainingArguments) -> None:
    """What `start_run` cannot know of streams, whose work lies in subfolders."""
    folder, resume = Path(args.output_dir), args.resume_from_checkpoint
    if config.stream and resume and str(resume).lower() not in LATEST:
        raise UserError("A stream finds its own checkpoint. Pass --resume_from_checkpoint latest.")
    unfinished = any(folder.glob("period-*/*")) and not (folder / SAFE_WEIGHTS_NAME).exists()
    if unfinished and not (config.stream and resume):
        raise UserError(
            f"--output_dir {folder} holds an unfinished stream. "
            "Pass its flags with --resume_from_checkpoint latest, or choose another folder."
        )


def _train_stream(
    run: runs.BackboneRunArguments, config: DriftConfig, args: ClassifierTrainingArguments, built: Built
) -> None:
    """Each period is a run of its own, with a new optimiser and schedule. The last one's folder is `output_dir`."""
    folders, before = stage_folders(args.output_dir, config), None
    seed = data_seed(args)
    for number, (folder, splits) in enumerate(zip(folders, stages(built.splits, config, seed), strict=True), 1):
        logger.info("Period %s of %s: %s", number, len(folders), config.periods[number - 1])
        own_config = copy.deepcopy(config)
        own_config.periods, own_config.period_ends = config.periods[:number], config.period_ends[:number]
        flags: dict[str, Any] = {"output_dir": str(folder), "push_to_hub": args.push_to_hub and number == len(folders)}
        # Not a copy: only new arguments make accelerate let go of the last Trainer's DeepSpeed.
        own_args = replace(args, **flags)
        if started := runs.start_run(own_config, own_args, replace(built, splits=splits)):
            _train_one(run, own_config, own_args, *started, before)
            release_memory()  # A Trainer refers to itself, and would keep its model beside the next one.
        if number < len(folders) and args.save_total_limit == 1 and args.should_save:
            for checkpoint in checkpoints_in(folder):
                shutil.rmtree(checkpoint)
        before = None if config.method == "pooled" else folder


def _train_one(
    run: runs.BackboneRunArguments,
    config: DriftConfig,
    args: ClassifierTrainingArguments,
    built: Built,
    checkpoint: Path | None,
    before: Path | None = None,
) -> None:
    """`before` is the model to go on from, in place of the pretrained backbone."""
    collator = DataCollatorForWildTime(load_tokenizer(config, run.trust_remote_code))
    model = DriftModel.for_training(config, args, run.trust_remote_code)
    if before:
        with gathered(model.parameters()):
            model.load_weights(before / SAFE_WEIGHTS_NAME)
    encoder, rows = Encoder(model, collator.tokenizer), built.splits["train"]
    training: list[Any] = encoder.examples(rows)
    if config.method == "replay":
        training = [(each, {"period": period}) for each, period in zip(training, rows["period"][:], strict=True)]
    validation = encoder.examples(built.splits["validation"]) if "validation" in built.splits else []
    validation.sort(key=lambda example: len(example[0]["input_ids"]))
    for note in encoder.notes():
        logger.warning(note)
    trainer = DriftTrainer(model, args, collator, train_dataset=training, eval_dataset=validation or None)
    runs.fit(trainer, run, built, checkpoint)
    runs.finish_run(trainer)
