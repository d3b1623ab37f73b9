"""`hf-okt predict`: what the model expects of each student on a coming problem, or of each recorded submission."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_okt.core.arguments import at_least, option
from hf_okt.core.data.splits import SPLITS, shuffled
from hf_okt.core.errors import UserError, listing
from hf_okt.core.prediction_arguments import BasePredictionArguments
from hf_okt.courses.queries import Query
from hf_okt.okt.generation.arguments import GenerationArguments
from hf_okt.okt.inference.answers import answer
from hf_okt.okt.inference.class_forecast import ClassForecast, ForecastArguments
from hf_okt.okt.inference.course_under_model import CourseUnderModel

logger = logging.getLogger(__name__)


@dataclass
class PredictionArguments(BasePredictionArguments, ForecastArguments):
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
        forecast = ClassForecast(setting, arguments)
        predictor, asked = forecast.predictor, _coming(forecast, arguments.split or "all")
    else:
        predictor, queries = setting.predictor, setting.queries_in(arguments.split or "test")
        asked = {str(query.submission): (query, setting.splits[str(query.submission)]) for query in queries}
        setting.warn_of_unseen()
    for note in predictor.lacks():
        logger.warning(note)
    sample = set(shuffled(asked, generation.seed)[: arguments.max_rows])
    chosen = [pair for name, pair in asked.items() if name in sample]
    answers = answer(predictor, [query for query, _ in chosen], generation, arguments.code)
    if len(chosen) < len(asked):
        logger.info("These predictions are a sample of %s (--max_rows).", f"{len(asked):,}")
    return [
        {
            "submission": query.submission,
            "student": query.student,
            "problem": query.problem.id,
            "split": split,
            "code": result["code"],
            "samples": result["samples"],
            "pass_probability": result["pass_probability"],
            # Not `score` and `tests`: read back as a course, these would pass for recorded outcomes.
            "predicted_score": result["score"],
            "test_probabilities": result["tests"],
            **{name: result[name] for name in ("stuck_probability", "reasons") if name in result},
        }
        for (query, split), result in zip(chosen, answers, strict=True)
    ]


def _coming(forecast: ClassForecast, split: str) -> dict[str, tuple[Query, str]]:
    """Each query with its student's split, by the name under which a sample draws it."""
    asked = {
        json.dumps(["next", student, problem]): (query, forecast.splits[student])
        for (student, problem), query in forecast.upcoming.items()
        if split in (forecast.splits[student], "all")
    }
    if not asked:
        present = listing(sorted({forecast.splits[student] for student in forecast.students}))
        raise UserError(f"--split {split} has none of these students. Choose from {present}.")
    return asked
