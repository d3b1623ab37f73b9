"""What the flags keep of a log: one row per student, with lists of `skills`, `questions`, `correct` and `tied`."""

from collections import defaultdict

import pandas as pd

from hf_okt.core.data.raw_data import Reading
from hf_okt.core.errors import UserError
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import Interaction, first_attempts, interactions_of, merged, row_of, separated

LEAK = (
    "Leaking: with --row_level, a question with several skills is asked once for each, and all but the first can "
    "read the answer off the row before."
)


def as_asked(interactions: list[Interaction], arguments: DataArguments) -> list[Interaction]:
    interactions = merged(interactions)
    if arguments.attempts == "first":
        interactions = first_attempts(interactions)
    return separated(interactions) if arguments.row_level else interactions


def kept_rows(reading: Reading, arguments: DataArguments) -> tuple[pd.DataFrame, list[str]]:
    """The students and interactions that the flags keep, and notes on the rest."""
    read: dict[str, list[Interaction]] = defaultdict(list)
    for row in reading.rows.to_dict("records"):
        read[row["student"]] += interactions_of(row)
    logs = {student: as_asked(interactions, arguments) for student, interactions in read.items()}
    rows = [row_of(student, log) for student, log in logs.items() if len(log) >= arguments.min_length]
    if not rows:
        raise UserError(f"No student of {reading.source} has {arguments.min_length} interactions. Lower --min_length.")
    notes = [LEAK] if arguments.row_level else []
    if arguments.attempts == "first":
        later = sum(len(log) - len(first_attempts(log)) for log in map(merged, read.values()))
        notes.append(f"--attempts first leaves out {later:,} later attempts.")
    if short := len(logs) - len(rows):
        notes.append(f"--min_length {arguments.min_length} leaves out {short:,} of {len(logs):,} students.")
    return pd.DataFrame(rows), notes
