"""Which rows of a course to use, and how to split them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hf_okt.core.arguments import at_least, check_choices, option, within
from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.errors import UserError
from hf_okt.courses.arguments import NEVER_STORED, ReadingArguments

logger = logging.getLogger(__name__)
_FILTERS = ("problems", "subsample")
_ID_COLUMNS = {
    "student": ("student_id", "SubjectID", "id"),
    "submission": ("submission_id",),
    "problem": ("problem_id", "ProblemID"),
    "term": (),
}


@dataclass
class DataArguments(ReadingArguments, BaseDataArguments):
    never_stored = (*BaseDataArguments.never_stored, *NEVER_STORED, "roster")
    splitting = ("split_by", *BaseDataArguments.splitting)

    attempts: str = option("all", "Keep all attempts, or the first at each problem.", choices=["all", "first"])
    label_type: str = option(
        "raw",
        "The score as it is, as full marks or not, or as none, some or all.",
        choices=["raw", "binary", "ternary"],
    )
    problems: list[str] | None = option(None, "The problems to keep.")
    subsample: float = option(1.0, "The share of students to keep, for a quick trial. Histories stay whole.")
    max_history: int = option(200, "The most steps of history that a prediction sees. A tie is one step.")
    split_by: str = option(
        "student",
        "What is held out. By submission or problem, training sees a student's future.",
        choices=["student", "submission", "term", "problem", "time"],
    )
    split_seed: int = option(42, "The seed of the split and the subsample.")
    fold: int | None = option(None, "Make this fold of students the test split.")
    redact: bool = option(False, "Replace e-mail addresses and student ids in the programs.")
    roster: str | None = option(None, "A table of the class, whose names and ids are redacted too. Implies --redact.")
    strip_comments: bool = option(False, "Take comments and docstrings out of the programs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choices(self, "attempts", "label_type", "split_by")
        at_least(self, 1, "max_history")
        within(self, 0, 1, "subsample")
        self.redact |= self.roster is not None
        if self.fold is not None and self.split_by != "student":
            raise UserError(f"--fold holds out students, so it cannot go with --split_by {self.split_by}.")

    def id_columns(self, unit: str) -> Mapping[str, Sequence[str]]:
        return {unit: _ID_COLUMNS[unit]} | _ID_COLUMNS

    def stored(self) -> dict[str, Any]:
        return super().stored() | ({"used_roster": True} if self.roster else {})

    @classmethod
    def inherited(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        """Without the filters, which hold only on the course of training."""
        flags = {name: value for name, value in super().inherited(config).items() if name not in _FILTERS}
        return flags | {name: config[name] for name in ("label_type", "max_history")}

    def check_for(self, model: str, config: Mapping[str, Any]) -> None:
        if self.label_type != config["label_type"]:
            raise UserError(f"--label_type {self.label_type}: {model} was trained on {config['label_type']} labels.")
        if not self.split_file:  # With one, the flags choose among its folds and its columns.
            super().check_for(model, config)
        if config["reading"].get("used_roster") and not self.roster:
            logger.warning(
                "%s was trained on programs without a roster's names. Give --roster to read these alike.", model
            )
