"""`hf-okt predict`: each row of a table, graded or not, in its order and with a score."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hf_okt.core.arguments import option
from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.data.splits import SPLITS
from hf_okt.core.distributed.processes import once
from hf_okt.core.errors import UserError
from hf_okt.core.models.loading import BackboneLoadingArguments, load_as_asked, parse_for_model
from hf_okt.core.predictions import BasePredictionArguments, write_predictions
from hf_okt.core.terminal import printable
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.inference import Predictor, truncation_notes
from hf_okt.grading.reading import read_answers

logger = logging.getLogger(__name__)


@dataclass
class PredictionArguments(BasePredictionArguments):
    split: str = option("all", "What to predict. Ungraded answers are in test.", choices=[*SPLITS, "all"])


def main(argv: Sequence[str]) -> None:
    model, data, loading, arguments = parse_for_model(
        "predict", argv, DataArguments, BackboneLoadingArguments, PredictionArguments
    )
    output = arguments.output_for(*data.paths())
    rows = once(lambda: _rows(model, data, arguments.split))
    predictor = load_as_asked(Predictor, model, loading)
    table = predictor.scores(rows)
    for note in truncation_notes(table["truncated"], predictor.collator):
        logger.warning(note)
    added = table[["predicted_score", "truncated"]].to_dict("records")
    records = [record | more for record, more in zip(table["record"], added, strict=True)]
    write_predictions(output, json.loads(json.dumps(records, default=str), parse_constant=str))  # Dates become text.


def _rows(model: str, data: DataArguments, split: str) -> pd.DataFrame:
    reading = read_answers(data, whole=True)
    for note in reading.notes():
        logger.warning(printable(note))
    if split == "all":
        return reading.rows
    graded = reading.rows.dropna(subset="score_avg")
    assignment = assign(graded, data.split_by, data, reading.source, LocalRecord.read(model).assignment)
    splits = graded[data.split_by].map(assignment.splits).reindex(reading.rows.index, fill_value="test")
    if not (splits == split).any():
        raise UserError(f"--split {split} is empty for {reading.name}. Leave the flag out to score every row.")
    return reading.rows[splits == split]
