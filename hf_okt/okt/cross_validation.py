"""`hf-okt cross-validate okt`: train and evaluate once for each fold of students."""

from collections.abc import Sequence
from typing import Any

from hf_okt.commands.cross_validate import cross_validate
from hf_okt.core.models.loading import BackboneLoadingArguments
from hf_okt.courses.reading import read_course
from hf_okt.judge.arguments import JudgeArguments
from hf_okt.okt import defaults
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.splitting import kept_rows, student_folds
from hf_okt.okt.evaluation.command import EvaluationArguments, evaluate
from hf_okt.okt.evaluation.program_checks import available_judge
from hf_okt.okt.evaluation.results import Effort
from hf_okt.okt.inference.loading import CourseUnderModel
from hf_okt.okt.scoring import HEADLINE
from hf_okt.okt.training import train


def main(argv: Sequence[str]) -> None:
    def parse(flags: Sequence[str]) -> tuple[Any, ...]:
        return defaults.parse(flags, {}, "hf-okt cross-validate okt", [Effort, JudgeArguments])

    def score(folder: str, data: DataArguments, loading: BackboneLoadingArguments) -> None:
        arguments = EvaluationArguments(**vars(effort))
        evaluate(CourseUnderModel(folder, data, loading), arguments, judging, arguments.output_for(folder))

    *_, effort, judging = parse(argv)
    available_judge(judging, notes=[])  # Its flags may be at fault.
    cross_validate(argv, lambda flags: parse(flags)[:4], _folds, train, score, [*HEADLINE, "swap_gain"])


def _folds(data: DataArguments) -> dict[str, int]:
    return student_folds(kept_rows(read_course(data), data)[0], data)
