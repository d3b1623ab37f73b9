"""`hf-okt predict`: a label for each text, in the order of the file. Rows need no label and no time."""

import logging
from collections.abc import Sequence

from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.distributed.processes import once
from hf_okt.core.errors import UserError
from hf_okt.core.models.loading import BackboneLoadingArguments, parse_for_model
from hf_okt.core.predictions import BasePredictionArguments, write_predictions
from hf_okt.core.terminal import printable
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.loading import load_predictor
from hf_okt.drift.reading import read_texts

logger = logging.getLogger(__name__)


def main(argv: Sequence[str]) -> None:
    model, data, loading, arguments = parse_for_model(
        "predict", argv, DataArguments, BackboneLoadingArguments, BasePredictionArguments
    )
    output = arguments.output_for(*data.paths())
    reading = once(lambda: read_texts(data, labelled=False))
    splits = assign(reading.rows, "id", data, reading.source, LocalRecord.read(model).assignment).splits
    rows = reading.rows.assign(split=reading.rows["id"].map(splits))
    rows = rows if arguments.split == "all" else rows[rows["split"] == arguments.split]
    if rows.empty:
        raise UserError(f"--split {arguments.split} is empty for {reading.name}. Pass --split all.")
    predictor = load_predictor(model, loading)
    probabilities = predictor.probabilities(rows["text"].tolist())
    rows = rows.assign(prediction=predictor.likeliest(probabilities), probability=probabilities.max(1))
    for note in [*reading.notes(), *predictor.encoder.notes()]:
        logger.warning(printable(note))
    if others := len(reading.rows) - len(rows):
        logger.info("%s rows are not in the %s split. --split all predicts them too.", f"{others:,}", arguments.split)
    columns = ["row", "id", "text", "period", "prediction", "probability", "label", "split"]
    write_predictions(output, rows[columns].to_dict("records"))
