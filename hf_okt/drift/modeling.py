"""A classifier of texts, and the settings of how it goes through time."""

from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from datasets import DatasetDict

from hf_okt.core.arguments import at_least, check_choices, option
from hf_okt.core.errors import UserError
from hf_okt.core.finetune.classifier import ClassifierModel
from hf_okt.core.finetune.labelling import LabellingConfig
from hf_okt.core.finetune.model import TuningSettings
from hf_okt.drift.periods import spans_of


@dataclass(kw_only=True)
class ModelSettings(TuningSettings):
    method: str = option("pooled", "How to learn from several periods.", choices=["pooled", "sequential", "replay"])
    stream: bool = option(False, "Keep a model for each period, for Eval-Stream. All methods but pooled always do.")
    buffer_size: int = option(500, "For replay: the most rows that are kept of earlier periods.")
    max_length: int = option(128, "Cut a text after this many tokens, or as many as the backbone can read.")


class DriftConfig(LabellingConfig, ModelSettings):
    """A model's settings, named as the flags of `hf-okt train drift`, and the labels and periods that it knows."""

    model_type = "drift"

    task: str = "drift"
    max_length: int = ModelSettings.__dataclass_fields__["max_length"]  # type: ignore[assignment]
    periods: list[str] = field(default_factory=list)
    """Those of training, in order."""
    period_ends: list[float] = field(default_factory=list)
    """The latest time that training had met by the end of each."""

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        check_choices(self, "method")
        at_least(self, 1, "buffer_size")
        at_least(self, 4, "max_length")
        self.stream = self.stream or self.method != "pooled"

    def learn(self, splits: DatasetDict) -> Self:
        """Take the periods that have training rows, and their labels."""
        rows = pd.concat(part.select_columns(["label", "period", "time"]).to_pandas() for part in splits.values())
        rows = rows[rows["period"].isin(splits["train"].unique("period"))]
        ends = spans_of(rows)["end"].cummax()
        self.periods, self.period_ends = list(ends.index), ends.tolist()
        self.learn_labels(rows["label"])
        if self.num_outputs < 2:
            raise UserError(f"All rows up to {self.periods[-1]} have one label. Choose a later --train_until.")
        return self

    def purpose(self) -> str:
        return f"A classifier of texts into {len(self.labels):,} labels, from data up to {self.periods[-1]}."


class DriftModel(ClassifierModel):
    config_class = DriftConfig
