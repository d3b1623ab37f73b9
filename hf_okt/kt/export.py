"""`hf-okt export kt`: a log as Parquet, with its splits and a card."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.export import Card, ExportArguments, write_export
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import KTBuilder

_CARD = Card(
    "kt",
    "Students' answers",
    "One row per student, with their right and wrong answers in order. **Student ids are as they were in the source.**",
    {
        "student": "An id",
        "skills": "For each interaction, the skills of its question",
        "questions": "For each interaction, the question's id, or null",
        "correct": "For each interaction, 1 or 0",
        "tied": "For each interaction, whether it has no order with the one before",
    },
)


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt export kt", [DataArguments, ExportArguments], argv)
    settings = {name: getattr(data, name) for name in ("min_length", "attempts", "row_level")}
    write_export(arguments, KTBuilder(data), _CARD, settings)
