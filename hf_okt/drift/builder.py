"""The `datasets` builder of dated, labelled text."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from hf_okt.core.data.builder import SplitBuilder
from hf_okt.core.data.raw_data import Reading
from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.splits import Assignment
from hf_okt.core.errors import UserError, listing
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.periods import MAX_PERIODS, shared_labels, spans_of
from hf_okt.drift.reading import FEATURES, read_texts

_LEAST_TO_SPLIT = 5


class DriftBuilder(SplitBuilder):
    """Rows in the order of time. Each period is split on its own, and all after `train_until` is in `test`.

    With `trained` and `known`, the record and the labels of a model, rows stay in the splits that they had in its
    training, and the shared labels are those that it knows.
    """

    def __init__(
        self,
        arguments: DataArguments,
        trained: Assignment | None = None,
        table: Any = None,
        cache_dir: str | None = None,
        known: Collection[str] = (),
    ) -> None:
        reading = read_texts(arguments, table)
        rows, notes = kept_rows(reading, arguments, known)
        if trained:
            assignment = assign(rows, "id", arguments, reading.source, trained)
        else:
            assignment = _assigned(rows, arguments, reading.source, notes)
        super().__init__(reading, rows.sort_values(["time", "id", "label"]), FEATURES, assignment, notes, cache_dir)


def kept_rows(
    reading: Reading, arguments: DataArguments, known: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The rows with the labels to keep, and notes."""
    rows, spans, notes = reading.rows, spans_of(reading.rows), []
    if len(spans) > MAX_PERIODS:
        raise UserError(
            f"{reading.source} has {len(spans):,} periods, such as {listing(spans.index, 3)}, and the most is "
            f"{MAX_PERIODS}. Give dates as the time, or choose a coarser --period."
        )
    if len(overlapping := spans.index[spans["start"] <= spans["end"].cummax().shift()]):
        notes.append(f"The periods {listing(overlapping)} start before an earlier one has ended.")
    if arguments.keep_labels == "all":
        return rows, notes
    labels, rule = (known, "that the model knows") if known else (shared_labels(rows), "that every period has")
    kept = rows["label"].isin(labels)
    if not kept.any() or len(labels) < 2:
        raise UserError(f"{reading.source} has too few labels {rule}. Set --keep_labels all, or a coarser --period.")
    if not kept.all():
        others = rows.loc[~kept, "label"].value_counts()
        notes.append(
            f"Only the {len(labels):,} labels {rule} are kept, which leaves out {others.sum():,} of {len(rows):,} "
            f"rows. --keep_labels all keeps those of {listing(others.index)} too."
        )
    return rows[kept], notes


def training_periods(rows: pd.DataFrame, arguments: DataArguments, source: str) -> list[str]:
    periods, last = list(spans_of(rows).index), arguments.train_until
    if last is not None and last not in periods:
        raise UserError(f"--train_until {last} is no period of {source}. Choose from {listing(periods, 12)}.")
    return periods if last is None else periods[: periods.index(last) + 1]


def _assigned(rows: pd.DataFrame, arguments: DataArguments, source: str, notes: list[str]) -> Assignment:
    periods = training_periods(rows, arguments, source)
    early = rows["period"].isin(periods)
    if arguments.split_file or ("split" in rows and not arguments.asks_for_a_split()):
        splits = assign(rows[early], "id", arguments, source).splits
    else:
        splits, small = {}, []
        for period, own in rows.loc[early, ["id", "text", "period"]].groupby("period"):
            # By text, so that a repeat within the period is not both trained and tested on.
            if own["text"].nunique() < max(_LEAST_TO_SPLIT, 0 if arguments.fold is None else arguments.folds):
                drawn = dict.fromkeys(own["text"], "train")
                small.append(period)
            else:
                drawn = assign(own, "text", arguments, f"{source} in {period}").splits
            splits |= zip(own["id"], own["text"].map(drawn), strict=True)
        if small:
            notes.append(f"The periods {listing(small)} are too small to hold anything out.")
    splits |= dict.fromkeys(rows.loc[~early, "id"], "test")
    in_last = rows.loc[rows["period"] == arguments.train_until, "id"]
    if len(in_last) and "train" not in set(in_last.map(splits)):
        raise UserError(
            f"--train_until {arguments.train_until}: all of that period is held out. Choose an earlier one, or draw a "
            "new split with --split_seed 1."
        )
    return Assignment("id", splits)
