"""`hf-okt train okt --model_type forecaster`."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME

from hf_okt.classroom.forecaster import Forecaster
from hf_okt.classroom.storage import write_forecaster, write_peers
from hf_okt.core.arguments import option, parse_arguments, within
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import replacing_together
from hf_okt.core.models.folder import stored_config
from hf_okt.core.training.resume_checks import (
    LATEST,
    check_no_model_appeared,
    check_same_run,
    is_finished,
    rates_and_seed,
    starting_point,
)
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.training_record import local_record, public_problems
from hf_okt.okt.forecasting import MODEL_TYPE
from hf_okt.okt.forecasting.model import ForecasterConfig

logger = logging.getLogger(__name__)


@dataclass
class ForecasterArguments:
    """Those of the Trainer's flags that mean something without it."""

    # What the shared checks of a run ask of its arguments.
    enable_jit_checkpoint: ClassVar[bool] = False
    save_only_model: ClassVar[bool] = False
    hub_strategy: ClassVar[str] = "end"
    process_index: ClassVar[int] = 0

    model_type: str = option(MODEL_TYPE, "Trees and a logistic model on named features.", choices=[MODEL_TYPE])
    output_dir: str = option("", "The folder for the model.")
    seed: int = option(42, "The seed of the trees.")
    use_cpu: bool = option(True, "A forecaster always runs on the CPU.")
    resume_from_checkpoint: str | None = option(None, "Keep a finished model, or finished folds.", choices=LATEST)
    push_to_hub: bool = option(False, "Push the model, without the students' programs and ids.")
    hub_model_id: str | None = option(None, "The repository. Default: the name of --output_dir.")
    hub_token: str | None = option(None, "A token that may write there.")
    hub_revision: str | None = option(None, "The branch to push to.")
    hub_private_repo: bool | None = option(None, "With false, the repository may be public.")

    def __post_init__(self) -> None:
        within(self, 0, 2**32 - 1, "seed")
        if not self.output_dir:
            raise UserError("--output_dir is missing. Name a folder for the model.")
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise UserError("A forecaster trains in one process. Run the command without a launcher.")


def parse_training(
    program: str, argv: Sequence[str], recipe: Mapping[str, Any], more: Sequence[type]
) -> tuple[Any, ...]:
    """As `Task.parse_training`. One object stands for the run's flags and the Trainer's."""
    classes = [DataArguments, ForecasterArguments, *more]
    data, args, *others = parse_arguments(f"{program} --model_type {MODEL_TYPE}", classes, argv, recipe)
    config = ForecasterConfig(reading=data.stored(), trained_with=rates_and_seed(args))
    return data, args, replace(config, label_type=data.label_type, max_history=data.max_history), args, *others


def train(data: DataArguments, config: ForecasterConfig, args: Any) -> None:
    if args.push_to_hub:
        from hf_okt.core.hub.push import check_push, push_run  # It imports torch.

        check_push(args)
    folder, finished = Path(args.output_dir), is_finished(args)
    if finished:
        check_same_run(folder, config.defining_settings() | rates_and_seed(args))
    elif starting_point(args):
        raise UserError(f"--output_dir {folder} holds the checkpoints of another model. Choose another folder.")
    builder = CourseBuilder(read_course(data), data)
    if not finished:
        _fit_and_save(builder, config, args.seed, folder)
    elif LocalRecord.read(folder).digest == builder.record.digest:
        logger.info("%s holds the finished model, so nothing is left to train.", folder)
    else:
        raise UserError(
            f"{folder} was trained on other data, or on another split. "
            "Pass the same --data as before, or choose another --output_dir."
        )
    if args.push_to_hub:
        push_run(args, ForecasterConfig.from_dict(stored_config(folder)))


def _fit_and_save(builder: CourseBuilder, config: ForecasterConfig, seed: int, folder: Path) -> None:
    name = builder.reading.name
    if "train" not in builder.parts:
        raise UserError(f"No row of {name} is in the train split. Give training data, or another --split_file.")
    if builder.parts["train"]["score"].isna().all():
        raise UserError(
            f"A forecaster learns from outcomes, and the training rows of {name} have none. "
            "Name a `score` or `tests` column with --columns, or get outcomes from `hf-okt judge`."
        )
    logger.info("Rows: %s.", ", ".join(f"{len(rows):,} {split}" for split, rows in builder.parts.items()))
    histories = builder.prepared.histories()
    splits = {submission: split for split, rows in builder.parts.items() for submission in rows["submission"]}
    forecaster = Forecaster.fit(histories.only(lambda each: splits[each.submission] == "train"), seed=seed)
    if date_order := builder.reading.date_order:  # Later data may have too few dates to show it.
        config.reading = config.reading | {"date_order": date_order}
    config.problems = public_problems(histories.problems)
    check_no_model_appeared(folder)
    with replacing_together(folder, last=CONFIG_NAME) as partial:
        replace(local_record(histories, splits), digest=builder.record.digest).write(partial)
        write_forecaster(forecaster, partial / SAFE_WEIGHTS_NAME)
        write_peers(forecaster, partial)
        config.to_json_file(partial / CONFIG_NAME)
    logger.info("Saved the model in %s.", folder)
