"""`hf-okt export drift`: dated, labelled text as Parquet, with its splits and a card."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.export import Card, ExportArguments, write_export
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.builder import DriftBuilder

_CARD = Card(
    "drift",
    "Labelled text over time",
    "One row per text, with its label and its period. **The texts are as they were in the source.**",
    {
        "id": "A digest of the time and the text",
        "text": "What is classified",
        "label": "Its class",
        "period": "The name of its period",
        "time": "Seconds since 1970 where the source has dates, and otherwise a number that orders the periods",
    },
)


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt export drift", [DataArguments, ExportArguments], argv)
    settings = {name: getattr(data, name) for name in ("period", "train_until", "keep_labels")}
    write_export(arguments, DriftBuilder(data), _CARD, settings)
