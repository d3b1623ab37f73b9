"""`hf-okt export grading`: the graded answers as Parquet, with their splits and a card."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.export import Card, ExportArguments, write_export
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.builder import GradingBuilder

_CARD = Card(
    "grading",
    "Graded short answers",
    "One row for each graded answer. **Answers are as students wrote them, with any names in them.**",
    {
        "answer": "An id, made of the question and the student's answer",
        "question": "The question's text",
        "desired_answer": "The reference answer",
        "student_answer": "The student's answer",
        "score_avg": "The score to learn",
        "score_1": "The first grader's score, or null",
        "score_2": "The second grader's score, or null",
    },
)


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt export grading", [DataArguments, ExportArguments], argv)
    write_export(arguments, GradingBuilder(data), _CARD, {"split_by": data.split_by})
