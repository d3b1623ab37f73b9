"""Classic knowledge tracing, as the commands see it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hf_okt.core.data.export import Card
from hf_okt.core.data.raw_data import Inspection, Reading
from hf_okt.core.data.splits import Assignment
from hf_okt.core.models.loading import LoadingArguments
from hf_okt.core.task import Task, lazy
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import kept_rows
from hf_okt.kt.data.interactions import interactions_of, merged
from hf_okt.kt.data.reading import FEATURES, read_log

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
    settings=("min_length", "attempts", "row_level"),
)
_DEFAULTS = {
    "windows": "consecutive",
    "num_train_epochs": 10,
    "early_stopping_patience": 3,
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 32,
    "warmup_steps": 0.05,
    "weight_decay": 0.1,
}


class KTTask(Task):
    name, unit, features, card, defaults = "kt", "student", FEATURES, _CARD, _DEFAULTS

    data_flags = DataArguments
    run_flags = lazy(".trainer:KTRunArguments")
    model_flags = lazy([".configuration:ModelSettings"])
    loading_flags = LoadingArguments
    evaluate_flags = lazy([".results:EvaluationArguments"])
    predict_flags = lazy([".results:PredictionArguments"])
    report_flags = lazy([".report.page:ReportArguments"])

    read = staticmethod(read_log)
    kept_rows: Any = staticmethod(kept_rows)
    model_class = lazy(".models:model_class")
    trainer = lazy(".trainer:new_trainer")
    pipeline_class = lazy(".inference:Pipeline")
    evaluate = lazy(".results:evaluate")
    predict = lazy(".results:predict")
    report = lazy(".report.page:report")
    figures = lazy(".metrics:figures")

    def assign(self, reading: Reading, rows: pd.DataFrame, data: Any, trained: Assignment | None) -> Assignment:
        """By the rows as they were read, which have the source's own splits."""
        return super().assign(reading, reading.rows[reading.rows["student"].isin(rows["student"])], data, trained)

    def suited_defaults(self, chosen: Any) -> Mapping[str, Any]:
        return self.model_class(chosen.model_type).recipe

    def inspect(self, data: DataArguments, arguments: Any) -> Inspection:
        reading = read_log(data)
        logs = [merged(interactions_of(row)) for row in reading.rows.to_dict("records")]
        every = [each for log in logs for each in log]
        joined, short = reading.counts["interactions"] - len(every), sum(len(log) < data.min_length for log in logs)
        lengths = {
            "interactions of a student": list(map(len, logs)),
            "skills of a question": [len(each.skills) for each in every],
        }
        counts = {
            "skills": len({skill for each in every for skill in each.skills}),
            "questions with an id": len({each.question for each in every} - {None}),
            "rows that repeat a question for another skill, and are joined to it": joined,
            "interactions that are tied with the one before": sum(each.tied for each in every),
            f"students with fewer than {data.min_length} interactions (--min_length)": short,
        }
        return Inspection(reading, lengths, counts, [f"{sum(e.correct for e in every) / len(every):>10.1%}  correct"])
