"""`hf-okt predict`: what the model expects of each student on a coming problem, or of each recorded submission."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_okt.core.arguments import at_least, option
from hf_okt.core.data.splits import SPLITS, shuffled
from hf_okt.core.errors import UserError, listing
from hf_okt.core.predictions import BasePredictionArguments
from hf_okt.okt.generation.generator import GenerationArguments
from hf_okt.okt.inference.answers import forecast
from hf_okt.okt.inference.class_forecast import Outlook, OutlookArguments
from hf_okt.okt.inference.course_under_model import CourseUnderModel

logger = logging.getLogger(__name__)

Asked = dict[str, dict[str, Any]]
"""By the id that the collator knows each row by, the columns that say whose it is."""


@dataclass
class PredictionArguments(BasePredictionArguments, OutlookArguments):
    split: str | None = option(  # type: ignore[assignment]
        None, "Whom to predict. Default: all with --problem, else test.", choices=[*SPLITS, "all"]
    )
    max_rows: int | None = option(None, "Predict a seeded sample of this many rows.")
    code: bool = option(True, "Write programs. With false, predict outcomes alone, which takes seconds.")

    def __post_init__(self) -> None:
        at_least(self, 1, "max_rows")
        if not self.problem and (self.as_of is not None or self.term):
            raise UserError("--as_of and --term belong to a forecast. Name the coming problems with --problem.")

    def output_for(self, *inputs: str | None) -> Path:
        return super().output_for(*inputs, *(self.problem or ()))


def predict(
    setting: CourseUnderModel, arguments: PredictionArguments, generation: GenerationArguments
) -> list[dict[str, Any]]:
    if arguments.problem:
        outlook = Outlook(setting, setting.data, arguments)
        predictor, asked = outlook.predictor, _coming(outlook, arguments.split or "all")
    else:
        predictor, asked = setting.predictor, _recorded(setting, arguments.split or "test")
    chosen = set(shuffled(asked, generation.seed)[: arguments.max_rows])
    rows = [{"submission": name} for name in asked if name in chosen]
    records = [
        {
            **asked[row["submission"]],
            "code": result["code"],
            "samples": result["samples"],
            "pass_probability": result["pass_probability"],
            # Not `score` and `tests`: read back as a course, these would pass for recorded outcomes.
            "predicted_score": result["score"],
            "test_probabilities": result["tests"],
        }
        for row, result in zip(rows, forecast(predictor, rows, generation, arguments.code), strict=True)
    ]
    if len(records) < len(asked):
        logger.info("These predictions are a sample of %s (--max_rows).", f"{len(asked):,}")
    return records


def _recorded(setting: CourseUnderModel, split: str) -> Asked:
    histories = setting.histories
    return {
        name: {
            "submission": name,
            "student": histories.submissions[name].student,
            "problem": histories.submissions[name].problem,
            "split": histories.splits[name],
        }
        for name in setting.submissions_in(split)
    }


def _coming(outlook: Outlook, split: str) -> Asked:
    students = [student for student in outlook.students if split in (outlook.splits[student], "all")]
    if not students:
        present = listing(sorted({outlook.splits[student] for student in outlook.students}))
        raise UserError(f"--split {split} has none of these students. Choose from {present}.")
    return {
        outlook.next_submission(student, problem): {
            "submission": None,
            "student": student,
            "problem": problem,
            "split": outlook.splits[student],
        }
        for student in students
        for problem in outlook.coming
    }
