"""`hf-okt evaluate`: a model beside string matching, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.errors import UserError
from hf_okt.core.evaluation import summary as scoring
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, parse_for_model
from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.baselines import string_match
from hf_okt.coref.data.documents import large_enough
from hf_okt.coref.inference import Predictor
from hf_okt.coref.loading import load
from hf_okt.coref.scorer import count
from hf_okt.coref.scoring import figures


@dataclass
class EvaluationArguments(scoring.BaseEvaluationArguments, DecodingArguments):
    pass


def main(argv: Sequence[str]) -> None:
    evaluate(*parse_for_model("evaluate", argv, DataArguments, BackboneLoadingArguments, EvaluationArguments))


def evaluate(
    model: str, data: DataArguments, loading: BackboneLoadingArguments, arguments: EvaluationArguments
) -> None:
    output = arguments.output_for(model, *data.paths())
    summary, results = scored(*load(model, data, loading), arguments)
    if is_main_process():
        scoring.publish(output, summary, results)


def scored(
    predictor: Predictor, built: Built, arguments: EvaluationArguments
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The summary, and each system's counts on each annotated document."""
    rows = built.rows_in(arguments.split).to_list()
    if not (documents := [row for row in rows if row["clusters"] is not None]):
        raise UserError(f"No document in the {arguments.split} split of {built.name} has `clusters`. Use `predict`.")
    systems = {
        "model": predictor(documents, arguments),
        "string_match": [large_enough(string_match(d["sentences"]), predictor.min_num_mentions(d)) for d in documents],
    }
    results = [
        {"system": system, "document": each["document"], "corpus": each["corpus"], **count(each["clusters"], clusters)}
        for system, found in systems.items()
        for each, clusters in zip(documents, found, strict=True)
    ]
    bare = len(rows) - len(documents)
    notes = [*built.notes, *[f"{bare:,} documents without clusters are not scored."] * bool(bare)]
    summary = scoring.evaluation(results, figures, predictor.model, built.name, arguments, notes)
    return summary | scope_of(predictor, built, arguments), results


def scope_of(predictor: Predictor, built: Built, arguments: EvaluationArguments) -> dict[str, Any]:
    """What an evaluation's figures depend on, beside the weights."""
    reading = {name: getattr(predictor.data, name) for name in ("max_eval_length", "min_num_mentions")}
    return {"settings": arguments.settings() | reading, "digest": built.record.digest}
