"""A stored model and a course, made ready for `evaluate` and `predict`."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from datasets import DatasetDict

from hf_okt.core.arguments import option
from hf_okt.core.data.splits import Assignment
from hf_okt.core.distributed.processes import once, portable, start_processes
from hf_okt.core.errors import UserError, listing
from hf_okt.core.models.base import stored_config
from hf_okt.core.models.loading import BackboneLoadingArguments, load_as_asked
from hf_okt.courses.course import Course
from hf_okt.courses.history import Histories
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.folder import collator_for, load_model, read_record
from hf_okt.okt.inference.network import Predictor

logger = logging.getLogger(__name__)


@dataclass
class LoadingArguments(BackboneLoadingArguments):
    quantization: str | None = option(None, "Load the backbone otherwise.", choices=["none", "8bit", "4bit"])


class CourseUnderModel:
    """Each submission is in the split that it had in training. What the model has not met is in `test`."""

    def __init__(self, model: str, data: DataArguments, loading: BackboneLoadingArguments) -> None:
        trained, self.test_cases = read_record(model)
        self.folder, self.data, self.trained = model, data, trained
        start_processes(loading.use_cpu)

        def prepare() -> tuple[Course, str | None, DatasetDict]:
            course, arguments = read_course(data), data
            if trained.splits and _holds_training(trained, course.submissions[trained.unit]):
                reading = stored_config(model, revision=loading.revision)["reading"]
                arguments = _filtered_as_in_training(data, course, reading)
            builder = CourseBuilder(course, arguments, None if data.split_file else trained)
            return builder.course, builder.leak, portable(builder.dataset())

        self.course, self.leak, splits = once(prepare)
        self.histories = Histories.of(splits)
        present = (getattr(submission, trained.unit) for submission in self.histories.submissions.values())
        self.holds_training = _holds_training(trained, present)
        for name, split in self.histories.splits.items():
            unit = getattr(self.histories.submissions[name], trained.unit)
            if split != "train" and trained.splits.get(unit) == "train":
                raise UserError(
                    f"--split_file {data.split_file} holds out the {trained.unit} {unit!r}, whom {model} was trained "
                    "on. Leave the flag out to use the split of training."
                )
        self.model, tokenizer = load_as_asked(load_model, model, loading)
        self.collator = collator_for(self.model.config, tokenizer, self.histories)
        self.predictor = Predictor(self.model, self.collator)
        self.unseen = self.model.config.unseen(self.histories) if self.model.head else []
        if self.unseen:
            logger.warning("New or edited since training, so predicted from their text: %s.", listing(self.unseen, 10))

    def submissions_in(self, split: str) -> list[str]:
        names = [name for name, its_split in self.histories.splits.items() if split in (its_split, "all")]
        if not names:
            present = listing(sorted(set(self.histories.splits.values())))
            raise UserError(f"--split {split} is empty for {self.course.source}. Choose from {present}.")
        return names


def _holds_training(trained: Assignment, present: Iterable[str]) -> bool:
    """Whether half of those trained on are here. One repeating student does not make a new term the old one."""
    units = {unit for unit, split in trained.splits.items() if split == "train"}
    return 2 * len(units.intersection(present)) >= len(units)


def _filtered_as_in_training(data: DataArguments, course: Course, trained: dict[str, Any]) -> DataArguments:
    """On the course that a model was trained on, its filters hold unless flags give others."""
    problems = [name for name in trained.get("problems") or () if name in course.problems]
    subsample = trained.get("subsample", 1.0) if data.subsample == 1 else data.subsample
    return replace(data, problems=data.problems or problems or None, subsample=subsample)
