"""`hf-okt predict`: for each submission, what the model expects given only what came before it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from hf_okt.core.arguments import at_least, option
from hf_okt.core.batching import is_main_process
from hf_okt.core.outputs import RECORD_SUFFIXES, check_output, write_records
from hf_okt.core.splits import SPLITS, shuffled
from hf_okt.okt.forecast import forecast
from hf_okt.okt.generation import GenerationArguments
from hf_okt.okt.loading import CourseUnderModel, parse_for_model

logger = logging.getLogger(__name__)

PREDICTIONS_FORMAT_VERSION = 1


@dataclass
class PredictionArguments:
    output: str = option("predictions.jsonl", "The file to write, as JSON Lines or CSV.")
    split: str = option("test", "Whose submissions to predict.", choices=[*SPLITS, "all"])
    max_rows: int | None = option(None, "Predict a seeded sample of this many submissions.")
    code: bool = option(True, "Write programs. With false, predict outcomes alone, which takes seconds.")

    def __post_init__(self) -> None:
        at_least(self, 1, "max_rows")


def main(argv: Sequence[str]) -> None:
    classes = [PredictionArguments, GenerationArguments]
    model, data, loading, arguments, generation = parse_for_model("predict", argv, classes)
    output = check_output(arguments.output, RECORD_SUFFIXES, inputs=[data.data])
    setting = CourseUnderModel(model, data, loading)
    names = setting.submissions_in(arguments.split)
    chosen = set(shuffled(names, generation.seed)[: arguments.max_rows])
    submissions = [setting.histories.submissions[name] for name in names if name in chosen]
    rows = [{"submission": submission.submission} for submission in submissions]
    results = forecast(setting.predictor, rows, generation, arguments.code)
    records = [
        {
            **row,
            "student": submission.student,
            "problem": submission.problem,
            "split": setting.histories.splits[submission.submission],
            "code": result.pop("code"),
            "samples": result.pop("samples"),
            "pass_probability": result["pass_probability"],
            # Not `score` and `tests`: read back as a course, these would pass for recorded outcomes.
            "predicted_score": result["score"],
            "test_probabilities": result["tests"],
            "format_version": PREDICTIONS_FORMAT_VERSION,
        }
        for row, submission, result in zip(rows, submissions, results, strict=True)
    ]
    if is_main_process():
        write_records(output, records)
    counts = f"{len(records):,}", f"{len(names):,}"
    logger.info("Wrote predictions for %s of the %s submissions in --split %s to %s.", *counts, arguments.split, output)
