"""`hf-okt cross-validate grading`: train and evaluate once for each fold of answers or questions."""

from collections.abc import Sequence
from functools import partial

from hf_okt.commands.cross_validate import cross_validate
from hf_okt.core.data.split_choice import folds_of
from hf_okt.core.evaluation.summary import BaseEvaluationArguments
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.builder import graded_rows
from hf_okt.grading.reading import read_answers
from hf_okt.grading.results import evaluate
from hf_okt.grading.training import parse, train


def main(argv: Sequence[str]) -> None:
    score = partial(evaluate, arguments=BaseEvaluationArguments())
    cross_validate(argv, partial(parse, program="hf-okt cross-validate grading"), _folds, train, score)


def _folds(data: DataArguments) -> dict[str, int]:
    return folds_of(graded_rows(read_answers(data))[data.split_by], data.split_by, data)
