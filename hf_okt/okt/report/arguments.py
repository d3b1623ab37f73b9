"""The flags of a report on a class."""

from dataclasses import dataclass
from pathlib import Path

from hf_okt.core.arguments import at_least, option
from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import check_output
from hf_okt.core.report.trust import BaseReportArguments
from hf_okt.okt.generation.arguments import GenerationArguments
from hf_okt.okt.inference.class_forecast import ForecastArguments


@dataclass
class ReportArguments(BaseReportArguments, ForecastArguments):
    json: bool = option(False, "Also print who needs help and each problem's mistakes, as JSON.")
    help_list: str | None = option(None, "A CSV file to write the list of who needs help to.")
    class_list: str | None = option(None, "A table of the class, to name who has never submitted. Default: --roster.")
    anonymous: bool = option(False, "Show the mistakes alone, with no student's id, name or comments, for a lecture.")
    judge: bool = option(False, "Run the programs against their tests, to see how they fail.")
    student: list[str] | None = option(None, "Whose attempts to show first, where the file has no room for all.")
    quiet_after: int = option(3, "A student has gone quiet after missing this many of the class's latest problems.")
    max_programs: int = option(20, "The most programs to predict: two a student, for those most at risk first.")
    max_new_tokens: int = option(GenerationArguments.max_new_tokens, "The most tokens of a predicted program.")
    batch_size: int = option(GenerationArguments.batch_size, "How many programs are written at a time.")
    seed: int = option(0, "The seed that orders students of equal risk, and draws the swapped histories.")

    def __post_init__(self) -> None:
        at_least(self, 1, "quiet_after", "max_new_tokens", "batch_size")
        at_least(self, 0, "max_programs", "seed")
        if self.anonymous and self.help_list:
            raise UserError("--help_list names students, and --anonymous names none. Write two reports.")

    def output_for(self, *inputs: str | None) -> Path:
        inputs = (*inputs, self.class_list, *(self.problem or ()))
        if self.help_list:
            check_output(self.help_list, (".csv",), inputs, "--help_list")
        return super().output_for(*inputs)
