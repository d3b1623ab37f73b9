"""`hf-okt cross-validate drift`: hold out each fold of every training period in turn. Later periods stay held out."""

from collections.abc import Sequence
from functools import partial

from hf_okt.commands.cross_validate import cross_validate
from hf_okt.core.data.split_choice import folds_of
from hf_okt.core.evaluation.summary import BaseEvaluationArguments
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.builder import kept_rows, training_periods
from hf_okt.drift.reading import read_texts
from hf_okt.drift.results import evaluate
from hf_okt.drift.training import parse, train


def main(argv: Sequence[str]) -> None:
    score = partial(evaluate, arguments=BaseEvaluationArguments())
    cross_validate(argv, partial(parse, program="hf-okt cross-validate drift"), _folds, train, score)


def _folds(data: DataArguments) -> dict[str, int]:
    """Only the folds' numbers are used. Without a --split_file, the builder draws them anew in each period."""
    reading = read_texts(data)
    rows = kept_rows(reading, data)[0]
    return folds_of(rows.loc[rows["period"].isin(training_periods(rows, data, reading.source)), "id"], "id", data)
