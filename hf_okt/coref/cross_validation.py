"""`hf-okt cross-validate coref`: train and evaluate once for each fold of documents."""

from collections.abc import Sequence
from functools import partial

from hf_okt.commands.cross_validate import cross_validate
from hf_okt.core.data.split_choice import folds_of
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.reading import read_documents
from hf_okt.coref.results import EvaluationArguments, evaluate
from hf_okt.coref.training import parse, train


def main(argv: Sequence[str]) -> None:
    score = partial(evaluate, arguments=EvaluationArguments())
    cross_validate(argv, partial(parse, program="hf-okt cross-validate coref"), _folds, train, score)


def _folds(data: DataArguments) -> dict[str, int]:
    rows = read_documents(data).rows
    if rows["fold"].notna().all():
        return dict(zip(rows["document"], rows["fold"], strict=True))
    return folds_of(rows["document"], "document", data)
