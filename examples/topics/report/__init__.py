"""`hf-okt report`: how the model stands against its baseline."""

from collections.abc import Sequence

from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.evaluation.summary import BaseEvaluationArguments
from hf_okt.core.report.trust import BaseReportArguments, trust_in, write_report
from hf_okt.core.report.verdicts import Measure

from ..evaluation import scored
from ..loading import load

_MEASURES = {"accuracy": Measure("Finding the topic", "The share of posts that get theirs.", "Posts sorted right")}
_RULES = {"majority": ("The commonest topic", "every post gets the topic that most posts have.")}


def main(argv: Sequence[str]) -> None:
    pipeline, built, arguments, inputs = load("report", argv, BaseReportArguments)
    output = arguments.output_for(*inputs)
    summary, _ = scored(pipeline, built, BaseEvaluationArguments())
    if is_main_process():
        write_report(output, __name__, "Topics report", [built.name], trust_in(summary, _MEASURES, _RULES))
