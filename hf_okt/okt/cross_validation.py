"""`hf-okt cross-validate okt`: train and evaluate once for each fold of students."""

from hf_okt.judge.arguments import JudgeArguments
from hf_okt.okt.evaluation.figures import HEADLINE
from hf_okt.okt.evaluation.program_checks import available_judge
from hf_okt.okt.evaluation.results import Effort
from hf_okt.okt.evaluation.summary import EvaluationArguments

SHOWN = [*HEADLINE, "swap_gain"]


def fold_evaluation(effort: Effort, judging: JudgeArguments) -> tuple[EvaluationArguments, JudgeArguments]:
    available_judge(judging, notes=[])  # Its flags may be at fault.
    return EvaluationArguments(**vars(effort)), judging
