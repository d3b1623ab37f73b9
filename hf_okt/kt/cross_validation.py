"""`hf-okt cross-validate kt`: train and evaluate once for each fold of students."""

from collections.abc import Sequence
from functools import partial

from hf_okt.commands.cross_validate import cross_validate
from hf_okt.core.data.split_choice import folds_of
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import kept_rows
from hf_okt.kt.data.reading import read_log
from hf_okt.kt.results import EvaluationArguments, evaluate
from hf_okt.kt.training import parse, train


def main(argv: Sequence[str]) -> None:
    score = partial(evaluate, arguments=EvaluationArguments())
    cross_validate(argv, partial(parse, program="hf-okt cross-validate kt"), _folds, train, score)


def _folds(data: DataArguments) -> dict[str, int]:
    return folds_of(kept_rows(read_log(data), data)[0]["student"], "student", data)
