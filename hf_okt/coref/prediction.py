"""`hf-okt predict`: each document's clusters, as records or as CoNLL."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from hf_okt.core.arguments import option
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.io.writing import RECORD_SUFFIXES, replacing
from hf_okt.core.models.loading import BackboneLoadingArguments, parse_for_model
from hf_okt.core.predictions import BasePredictionArguments, write_predictions
from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.data.conll import conll_lines
from hf_okt.coref.loading import load

logger = logging.getLogger(__name__)


@dataclass
class PredictionArguments(BasePredictionArguments, DecodingArguments):
    output: str = option("predictions.jsonl", "The file to write, as JSON Lines, CSV or CoNLL.")


def main(argv: Sequence[str]) -> None:
    model, data, loading, arguments = parse_for_model(
        "predict", argv, DataArguments, BackboneLoadingArguments, PredictionArguments
    )
    output = arguments.output_for(*data.paths(), suffixes=(*RECORD_SUFFIXES, ".conll"))
    predictor, built = load(model, data, loading)
    documents = built.rows_in(arguments.split).to_list()
    if others := sum(map(len, built.splits.values())) - len(documents):
        logger.info("%s documents are not in the %s split. --split all predicts them too.", others, arguments.split)
    records = [
        {name: document[name] for name in ("document", "split", "sentences", "speakers")} | {"clusters": clusters}
        for document, clusters in zip(documents, predictor(documents, arguments), strict=True)
    ]
    if output.suffix.lower() != ".conll":
        write_predictions(output, records)
    elif is_main_process():
        with replacing(output) as partial, partial.open("w", encoding="utf-8") as file:
            file.writelines(conll_lines(records))
        logger.info("Wrote %s documents to %s.", f"{len(records):,}", output)
