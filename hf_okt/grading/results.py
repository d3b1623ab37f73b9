"""`hf-okt evaluate`: a model beside its baselines and its two parts, with intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hf_okt.core.display import figure_text, print_table
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.evaluation import summary as scoring
from hf_okt.core.evaluation.summary import BaseEvaluationArguments
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, parse_for_model
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.baselines import baselines
from hf_okt.grading.inference import Predictor, truncation_notes
from hf_okt.grading.loading import load
from hf_okt.grading.reading import GRADERS
from hf_okt.grading.scoring import figures


def main(argv: Sequence[str]) -> None:
    evaluate(*parse_for_model("evaluate", argv, DataArguments, BackboneLoadingArguments, BaseEvaluationArguments))


def evaluate(
    model: str, data: DataArguments, loading: BackboneLoadingArguments, arguments: BaseEvaluationArguments
) -> None:
    output = arguments.output_for(model, *data.paths())
    predictor, built = load(model, data, loading)
    table = predictor.scores(built.rows_in(arguments.split).to_pandas())
    if is_main_process():
        summary, results = scored(table, predictor, built, arguments)
        summary["parts"] = _parts(table, built.record.assignment.unit, predictor.model.config.fitted_head_share)
        scoring.publish(output, summary, results)
        rows = [
            [name, f"{part['share']:.2f}", *(figure_text(part[m], part["intervals"][m]) for m in ("rmse", "pearson"))]
            for name, part in summary["parts"].items()
        ]
        print_table("Each part of the model alone", ["part", "share", "rmse", "pearson"], rows)


def scored(
    table: pd.DataFrame, predictor: Predictor, built: Built, arguments: BaseEvaluationArguments
) -> tuple[dict[str, Any], list[dict[Any, Any]]]:
    """The summary, and what each system made of each answer of `table`, which has the model's scores."""
    unit, config = built.record.assignment.unit, predictor.model.config
    training = built.splits["train"].to_pandas() if "train" in built.splits else table[:0]
    # Another class's file may repeat a few training answers, which are too few for the baselines to learn from.
    other_data = arguments.split != "train" and len(training) <= config.training_answers / 2
    rules = baselines(training, table, unit if other_data else None)
    scores = table[["predicted_score"]].set_axis(["model"], axis=1).join(rules)
    results = [result for system in scores for result in _results(table, unit, system, "score_avg", scores[system])]
    twice = table.dropna(subset=GRADERS)
    results += _results(twice, unit, "graders", GRADERS[0], twice[GRADERS[1]])
    notes = [*built.notes, *truncation_notes(table["truncated"], predictor.collator)]
    if len(twice):
        notes.append("The graders' agreement sets one against the other, which is harder than to predict their mean.")
    if other_data:
        notes.append(f"This is not the data of training, so the baselines learn from the other held-out {unit}s.")
        notes += [f"Not scored: {len(training):,} rows whose {unit} was in training."] * bool(len(training))
    elif arguments.split != "train":
        notes += _overlap(table, training)
    if outside := (~table["score_avg"].between(config.lowest, config.highest)).sum():
        notes.append(
            f"{outside:,} given scores lie outside the model's range, {config.lowest:g} to {config.highest:g}."
        )
    return scoring.evaluation(results, figures, predictor.model, built.name, arguments, notes), results


def _results(table: pd.DataFrame, unit: str, system: str, given: str, predicted: pd.Series) -> list[dict[Any, Any]]:
    ids = table[list(dict.fromkeys(["answer", unit]))]
    return ids.assign(system=system, given=table[given], predicted=predicted).to_dict("records")


def _overlap(table: pd.DataFrame, training: pd.DataFrame) -> list[str]:
    asked, met = (pd.MultiIndex.from_frame(rows[["question", "student_answer"]]) for rows in (table, training))
    counts = {
        "are to questions that training has not met": (~table["question"].isin(training["question"])).sum(),
        "repeat an answer of training word for word": asked.isin(met).sum(),
    }
    return [f"{count:,} of {len(table):,} answers {what}." for what, count in counts.items() if count]


def _parts(table: pd.DataFrame, unit: str, head_share: float) -> dict[str, dict[str, Any]]:
    parts = {}
    for name, share in {"head": head_share, "wording": 1 - head_share}.items():
        found = scoring.summarise(_results(table, unit, "model", "score_avg", table[f"{name}_score"]), figures)
        parts[name] = {"share": share, **found["model"], "intervals": found["intervals"]["model"]}
    return parts
