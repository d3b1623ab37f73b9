"""Predictions in the shape that users get them, from the pipeline and from `hf-okt predict`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.courses.targets import Kind
from hf_okt.okt.collator import Row
from hf_okt.okt.generation.generator import GenerationArguments
from hf_okt.okt.inference.network import Predictor


def forecast(
    predictor: Predictor, rows: Sequence[Row], arguments: GenerationArguments, code: bool = True
) -> list[dict[str, Any]]:
    """Each row's `code`, `samples`, `pass_probability`, `score` and `tests`. What a model cannot tell is None or empty.

    `score` is the expected score; under binary or ternary labels, the likeliest of 0, 0.5 (some marks) and 1.
    """
    programs: list[dict[str, Any]] = [{"code": None, "samples": []} for _ in rows]
    if code and predictor.model.writes_code:
        greedy = predictor.programs(rows, arguments, description="Writing programs")
        sampled = predictor.programs(rows, arguments, sampled=True, description="Sampling programs")
        programs = [{"code": program, "samples": samples} for (program,), samples in zip(greedy, sampled, strict=True)]
    elif arguments.num_samples:
        raise UserError("--num_samples needs predicted code, which this model or these settings do not give.")
    outcomes = outcomes_by_row(predictor.outcomes(rows, "Predicting outcomes"), len(rows))
    return [written | predicted for written, predicted in zip(programs, outcomes, strict=True)]


def outcomes_by_row(outcomes: pd.DataFrame, rows: int) -> list[dict[str, Any]]:
    """Each row's `pass_probability`, `score` and `tests`, from the table of `Predictor.outcomes`."""
    results: list[dict[str, Any]] = [{"pass_probability": None, "score": None, "tests": {}} for _ in range(rows)]
    marks: list[dict[Kind, float]] = [{} for _ in results]
    for target in outcomes.itertuples():
        if target.kind == Kind.TEST:
            results[target.row]["tests"][target.test] = target.probability
        else:
            marks[target.row][target.kind] = target.probability
    for result, predicted in zip(results, marks, strict=True):
        result.update(_overall(predicted, list(result["tests"].values())))
    return results


def _overall(marks: dict[Kind, float], tests: list[float]) -> dict[str, float]:
    if not marks:
        # A program's tests pass and fail together, so the least likely one is far nearer the truth than the product.
        return {"pass_probability": min(tests), "score": sum(tests) / len(tests)} if tests else {}
    full = min(marks.values())  # Full marks cannot be likelier than some, nor exceed the expected score.
    if Kind.SCORE in marks:
        return {"pass_probability": full, "score": marks[Kind.SCORE]}
    some = marks.get(Kind.SOME_MARKS, full)
    chances = {0.0: 1 - some, 0.5: some - full, 1.0: full}
    return {"pass_probability": full, "score": max(chances, key=chances.__getitem__)}
