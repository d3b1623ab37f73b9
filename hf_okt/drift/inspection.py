"""`hf-okt inspect drift`: what was understood of a table, and what was skipped."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.raw_data import InspectionArguments, show_reading
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.periods import MAX_PERIODS, shared_labels, spans_of
from hf_okt.drift.reading import read_texts


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt inspect drift", [DataArguments, InspectionArguments], argv)
    reading = read_texts(data)
    rows, shared = reading.rows, shared_labels(reading.rows)
    periods = rows.groupby("period")["label"].agg(["size", "nunique"]).loc[spans_of(rows).index]
    more = [
        f"{rows['label'].nunique():>10,}  labels",
        f"{len(shared):>10,}  labels that every period has",
        f"{(~rows['label'].isin(shared)).sum():>10,}  rows of the others, which only --keep_labels all keeps",
        f"{len(periods):>10,}  periods",
        f"\n{'Periods':<30}{'rows':>9}{'labels':>9}",
        *(f"  {period:<28}{size:>9,}{labels:>9,}" for period, size, labels in periods[:MAX_PERIODS].itertuples()),
    ]
    show_reading(reading, arguments, {"words of a text": [len(text.split()) for text in rows["text"]]}, more)
