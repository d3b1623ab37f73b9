"""`hf-okt predict`: the probability of each answer, from those that came before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_okt.core.models.loading import LoadingArguments, parse_for_model
from hf_okt.core.predictions import BasePredictionArguments, write_predictions
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import SKILL_SEPARATOR
from hf_okt.kt.loading import load
from hf_okt.kt.windows import WindowArguments


@dataclass
class PredictionArguments(BasePredictionArguments, WindowArguments):
    pass


def main(argv: Sequence[str]) -> None:
    model, data, loading, arguments = parse_for_model(
        "predict", argv, DataArguments, LoadingArguments, PredictionArguments
    )
    output = arguments.output_for(*data.paths())
    predictor, built = load(model, data, loading)
    table = predictor.answers(built.rows_in(arguments.split).to_list(), arguments)
    table = table.assign(
        skill=table["skills"].map(SKILL_SEPARATOR.join),
        question=table["questions"],
        split=table["student"].map(built.record.assignment.splits),
    )
    columns = ["student", "position", "skill", "question", "probability", "correct", "split"]
    write_predictions(output, table[columns].to_dict("records"))
