"""`hf-okt train okt`: from a course to a model folder."""

import logging
from typing import Any

from datasets import Dataset, DatasetDict
from transformers import PreTrainedModel, set_seed

from hf_okt.core.data.splits import shuffled
from hf_okt.core.distributed.launch import gathered, weight_shards, without_sharding
from hf_okt.core.errors import UserError
from hf_okt.core.models import backbone
from hf_okt.core.training import run as runs
from hf_okt.core.training.checkpoints import check_same_run
from hf_okt.courses.history import Histories
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.collator import DataCollatorForGranularDKT
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.pass_fail import per_test
from hf_okt.okt.defaults import OUTCOME_TRAINING, RunArguments, settle_length
from hf_okt.okt.folder import collator_for
from hf_okt.okt.model.configuration import GranularDKTConfig, OKTConfig
from hf_okt.okt.model.modeling import GranularDKTModel, OKTModel, TracingModel, start_tests_from_text
from hf_okt.okt.trainer import OKTTrainer, OKTTrainingArguments

logger = logging.getLogger(__name__)

_SHARED_BY_STAGES = ("output_dir", "seed", "use_cpu", "bf16", "fp16", "disable_tqdm", "ddp_backend", "ddp_timeout")


class _OutcomeTrainer(OKTTrainer):
    """Its steps are too small to be worth sharing out."""

    shares_out_batches = False


def train(data: DataArguments, run: RunArguments, config: OKTConfig, args: OKTTrainingArguments) -> None:
    if not (started := runs.start_run(config, args, lambda: _builder(data, args))):
        return
    built, checkpoint = started
    course, histories = built.splits, Histories.of(built.splits)
    config.learn_course(histories, course["train"]["submission"])
    outline = backbone.outline_backbone(config, run.trust_remote_code)
    backbone.check_fits(config, outline, args.device, weight_shards(args))
    config.max_length = min(config.max_length, backbone.max_positions(outline.config))
    if checkpoint:
        check_same_run(checkpoint, {"max_length": config.max_length})
    collator = collator_for(config, backbone.load_tokenizer(config, run.trust_remote_code), histories)
    rows = _training_rows(course["train"], histories, config, run, args.seed)
    if not isinstance(config, GranularDKTConfig):
        cut = collator.truncations(rows)
        logger.info(
            "Cut, of %s training examples: %s.", f"{len(rows):,}", ", ".join(f"{n:,} {p}" for p, n in cut.items())
        )
    settle_length(args, config, len(set(rows["student"][:])) if args.batch_by == "student" else len(rows))

    set_seed(args.seed)
    frozen = backbone.load_backbone(config, args.device, args.backbone_dtype, run.trust_remote_code)
    with gathered(frozen.get_input_embeddings().parameters()):
        model = _new_model(config, frozen, course, collator, run.outcome_steps if checkpoint is None else 0, args)
    validation = course.get("validation")
    evaluated = validation and _examples(_sample(validation, run.max_eval_samples, args.seed), config)
    trainer = OKTTrainer(model, args, collator, rows, evaluated)
    runs.fit(trainer, run, built, checkpoint)
    if validation:
        through_backbone = model.head_reads_prompt or config.outcomes == "text"
        trainer.calibrate(_sample(validation, run.max_eval_samples if through_backbone else None, args.seed))
    else:
        logger.warning("Without a validation split, nothing is calibrated.")
    runs.finish_run(trainer)


def _builder(data: DataArguments, args: OKTTrainingArguments) -> CourseBuilder:
    builder = CourseBuilder(read_course(data), data)
    if args.load_best_model_at_end and "validation" not in builder.parts:
        raise UserError("--load_best_model_at_end and early stopping need a validation split. Give it a share.")
    return builder


def _training_rows(rows: Dataset, histories: Histories, config: OKTConfig, run: RunArguments, seed: int) -> Dataset:
    if not config.first_submissions:
        with_history = [position for position, name in enumerate(rows["submission"]) if histories[name].length]
        logger.info("%s first submissions serve as history only.", f"{len(rows) - len(with_history):,}")
        if not with_history:
            raise UserError("No training submission has a history. Pass --first_submissions true.")
        rows = rows.select(with_history, keep_in_memory=True)
    if not isinstance(config, GranularDKTConfig) and config.predict_code and not any(rows["code"]):
        raise UserError("No training submission has code. Name its column with --columns, or see --model_type.")
    return _examples(_sample(rows, run.max_train_samples, seed), config)


def _examples(rows: Dataset, config: OKTConfig) -> Dataset:
    if config.outcomes == "text":
        return per_test(rows, config.predict_code)
    return rows.select_columns(["submission", "student"])


def _sample(rows: Dataset, size: int | None, seed: int) -> Dataset:
    if size is None or size >= len(rows):
        return rows
    positions = {name: position for position, name in enumerate(rows["submission"])}
    return rows.select(sorted(positions[name] for name in shuffled(positions, seed)[:size]), keep_in_memory=True)


def _new_model(
    config: OKTConfig,
    frozen: PreTrainedModel,
    course: DatasetDict,
    collator: Any,
    outcome_steps: int,
    args: OKTTrainingArguments,
) -> TracingModel:
    if isinstance(config, GranularDKTConfig):
        return GranularDKTModel(config, frozen)
    tracer = None
    if config.has_head and outcome_steps:
        tracer = _trace_outcomes(config, frozen, course["train"], collator, outcome_steps, args)
    model = OKTModel(config, frozen)
    if tracer:
        model.load_state_dict(tracer.stored_weights(), strict=False)
    if config.test_vectors_from_text:
        start_tests_from_text(model, collator)
    return model


def _trace_outcomes(
    config: OKTConfig, frozen: PreTrainedModel, rows: Dataset, collator: Any, steps: int, args: OKTTrainingArguments
) -> GranularDKTModel:
    """Train the LSTM and the head on every outcome. It takes seconds, where the language model would take hours."""
    logger.info("Training the knowledge state and the outcome head.")
    stage: dict[str, Any] = OUTCOME_TRAINING | {"max_steps": steps, "save_strategy": "no", "logging_strategy": "no"}
    stage |= {name: getattr(args, name) for name in _SHARED_BY_STAGES}
    tracer = GranularDKTModel(GranularDKTConfig.like(config), frozen)
    outcomes = DataCollatorForGranularDKT(collator.tokenizer, collator.histories)
    with without_sharding():
        _OutcomeTrainer(tracer, OKTTrainingArguments(**stage), outcomes, rows).train()
    return tracer
