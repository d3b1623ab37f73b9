"""`hf-okt evaluate`: Eval-Fix, and for a stream Eval-Stream too, beside the baselines."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from transformers.utils import CONFIG_NAME

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.display import figure_text, print_table
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.errors import UserError
from hf_okt.core.evaluation import summary as scoring
from hf_okt.core.evaluation.summary import BaseEvaluationArguments
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, parse_for_model
from hf_okt.core.terminal import printable
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.baselines import baselines
from hf_okt.drift.configuration import DriftConfig
from hf_okt.drift.folder import load_config, stage_folders
from hf_okt.drift.inference import Predictor
from hf_okt.drift.loading import load, load_predictor
from hf_okt.drift.periods import spans_of
from hf_okt.drift.scoring import figures, matrix

_COLUMNS_SHOWN = 12


def main(argv: Sequence[str]) -> None:
    evaluate(*parse_for_model("evaluate", argv, DataArguments, BackboneLoadingArguments, BaseEvaluationArguments))


def evaluate(
    model: str, data: DataArguments, loading: BackboneLoadingArguments, arguments: BaseEvaluationArguments
) -> None:
    output = arguments.output_for(model, *data.paths())
    summary, results = scored(model, *load(model, data, loading), loading, arguments)
    if is_main_process():
        _show(summary["matrix"])
        scoring.publish(output, summary, results)


def scored(
    model: str,
    predictor: Predictor,
    built: Built,
    loading: BackboneLoadingArguments,
    arguments: BaseEvaluationArguments,
) -> tuple[dict[str, Any], list[dict[Any, Any]]]:
    """The summary, and the label that each system gave each row at each stage."""
    config, asked = predictor.model.config, built.rows_in(arguments.split).to_pandas()
    training = built.splits["train"].to_pandas() if "train" in built.splits else asked[:0]
    spans, earlier = spans_of(pd.concat([training, asked])), _earlier_stages(model, config)
    stages = _stages_of(spans, config, len(earlier) + 1)
    taught, place = training["period"].map(stages), asked["period"].map(stages)
    has_rules, guesses = (taught == 0).any() or (place == 0).any(), []
    for stage in range(len(earlier) + 1):
        own = load_predictor(str(earlier[stage]), loading) if stage < len(earlier) else predictor
        rules = baselines(training[taught <= stage], asked, place <= stage) if has_rules else asked[[]]
        guesses.append(rules.assign(model=own.likeliest(own.probabilities(asked["text"].tolist()))))
    rows = asked[["id", "period", "label"]].assign(stage=place).to_dict("records")
    results = [
        {**row, "system": system, "predictions": predictions}
        for system in guesses[0]
        for row, *predictions in zip(rows, *(each[system] for each in guesses), strict=True)
    ]
    notes, until = [*built.notes, *predictor.encoder.notes()], config.periods[-len(guesses) :]
    if all(row["stage"] <= len(earlier) for row in rows):
        notes.append(
            f"No row is later than {config.periods[-1]}, the end of training, so accuracy and worst_accuracy are of "
            "the periods of training. --train_until holds later ones out."
        )
    if config.stream and len(config.periods) > len(earlier) + 1:
        notes.append("The models of this stream's earlier periods are not here, so only the last is scored.")
    if unknown := (~asked["label"].isin(config.labels)).sum():
        notes.append(f"{unknown:,} rows have a label that training had not met, and count as wrong.")
    if not has_rules:
        notes.append(f"There are no baselines, since no row is from up to {until[0]}. Give the training rows too.")
    elif not (taught == 0).any():
        notes.append("Without training rows, the baselines learn from other held-out rows of the training periods.")
    recorded = asked["id"].isin(LocalRecord.read(model).assignment.splits.keys())
    if unrecorded := ((place <= len(earlier)) & ~recorded).sum():
        notes.append(
            f"{unrecorded:,} rows are from the periods of training, and the model has no record of their split. If it "
            "was trained on them, its accuracy in those periods is too high."
        )
    summary = scoring.evaluation(results, figures, predictor.model, built.name, arguments, notes)
    periods = spans.index[spans.index.isin(asked["period"])]
    summary["matrix"] = matrix(results, until, periods)
    return summary | {"digest": built.record.digest}, results


def _earlier_stages(model: str, config: DriftConfig) -> list[Path]:
    """The folders of a stream's models before its last, if all are here."""
    folders = stage_folders(model, config)[:-1]
    if not config.stream or not all((folder / CONFIG_NAME).is_file() for folder in folders):
        return []
    run = config.method, LocalRecord.read(model).digest
    for number, folder in enumerate(folders, 1):
        own = load_config(folder)
        if (own.method, LocalRecord.read(folder).digest) != run or own.periods != config.periods[:number]:
            raise UserError(f"{folder} is not of the stream that made {model}. Restore it, or delete it.")
    return folders


def _stages_of(spans: pd.DataFrame, config: DriftConfig, stages: int) -> dict[str, int]:
    """The first of the model's last `stages` stages that was trained up to each period, or `stages` if none was."""
    known = {period: number for number, period in enumerate(config.periods)}
    places = {str(name): known.get(name, bisect_left(config.period_ends, at)) for name, at in spans["start"].items()}
    return {period: max(0, place - len(known) + stages) for period, place in places.items()}


def _show(found: dict[str, Any]) -> None:
    """A wide matrix is left to the report."""
    if len(found["tested_on"]) <= _COLUMNS_SHOWN:
        rows = zip(found["trained_until"], found["accuracy"]["model"], strict=True)
        header = ["trained until", *map(printable, found["tested_on"])]
        print_table(
            "The model's accuracy in each period", header, ([printable(n), *map(figure_text, r)] for n, r in rows)
        )
