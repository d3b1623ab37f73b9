"""The `datasets` builder of graded answers."""

from typing import Any

import pandas as pd
from datasets import DatasetDict

from hf_okt.core.data.builder import SplitBuilder
from hf_okt.core.data.raw_data import Reading
from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.splits import Assignment
from hf_okt.core.errors import UserError
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.reading import FEATURES, read_answers


class GradingBuilder(SplitBuilder):
    """One row for each graded answer. With `trained`, a model's record, answers keep the splits of its training."""

    def __init__(
        self,
        arguments: DataArguments,
        trained: Assignment | None = None,
        table: Any = None,
        cache_dir: str | None = None,
    ) -> None:
        reading = read_answers(arguments, table)
        rows = graded_rows(reading)
        ungraded = len(reading.rows) - len(rows)
        notes = [f"{ungraded:,} answers have no score, and are left to `hf-okt predict`."] * bool(ungraded)
        assignment = assign(rows, arguments.split_by, arguments, reading.source, trained)
        super().__init__(reading, rows, FEATURES, assignment, notes, cache_dir)


def graded_rows(reading: Reading) -> pd.DataFrame:
    if not reading.counts["graded"]:
        raise UserError(
            f"No answer of {reading.source} has a score. Name their column with --columns score_avg=NAME. "
            "Only `hf-okt predict` does without."
        )
    return reading.rows.dropna(subset="score_avg")


def load_dataset(data: Any, cache_dir: str | None = None, **settings: Any) -> DatasetDict:
    arguments, table = DataArguments.of_call(data, settings)
    return GradingBuilder(arguments, table=table, cache_dir=cache_dir).dataset()
