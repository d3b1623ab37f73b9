"""`hf-okt evaluate`: the model beside the commonest topic."""

from collections.abc import Sequence
from statistics import mode
from typing import Any

from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.evaluation import summary as scoring
from hf_okt.core.models.loading import Built

from .loading import load
from .pipeline import Pipeline
from .scoring import figures


def main(argv: Sequence[str]) -> None:
    pipeline, built, arguments, inputs = load("evaluate", argv, scoring.BaseEvaluationArguments)
    output = arguments.output_for(argv[0], *inputs)
    summary, results = scored(pipeline, built, arguments)
    if is_main_process():
        scoring.publish(output, summary, results)


def scored(pipeline: Pipeline, built: Built, arguments: scoring.BaseEvaluationArguments) -> tuple[Any, Any]:
    rows = built.rows_in(arguments.split)
    commonest = mode(built.splits.get("train", rows)["topic"])
    results = [
        {"system": system, "post": row["post"], "right": guess == row["topic"]}
        for row, answer in zip(rows, pipeline(rows["post"][:]), strict=True)
        for system, guess in {"model": answer["topic"], "majority": commonest}.items()
    ]
    return scoring.evaluation(results, figures, pipeline.model, built.name, arguments, built.notes), results
