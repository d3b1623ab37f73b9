"""`hf-okt inspect grading`: what was understood of a table of answers, and what was skipped."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.raw_data import InspectionArguments, show_reading
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.reading import GRADERS, TEXTS, read_answers


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt inspect grading", [DataArguments, InspectionArguments], argv)
    reading = read_answers(data)
    rows, scores = reading.rows, reading.rows["score_avg"]
    counts = {
        "empty answers": (rows["student_answer"] == "").sum(),
        "answers that repeat another word for word": rows.duplicated(["question", "student_answer"]).sum(),
        "answers with two graders": len(rows.dropna(subset=GRADERS)),
    }
    more = [f"{count:>10,}  {name}" for name, count in counts.items()]
    if scores.count():
        more.append(f"\nScores run from {scores.min():g} to {scores.max():g}, with a mean of {scores.mean():.2f}.")
    lengths = {f"words of {column}": [len(text.split()) for text in rows[column]] for column in TEXTS}
    show_reading(reading, arguments, lengths | {"answers to a question": list(rows["question"].value_counts())}, more)
