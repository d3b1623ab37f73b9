"""Texts as tokens, and rows as the examples that the collator takes."""

from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from hf_okt.core.models.backbone import max_positions
from hf_okt.drift.modeling import DriftModel

Features = dict[str, list[int]]
_CHARACTERS_IN_A_TOKEN = 100
"""At most. The rest of a long text is not worth tokenizing."""


class Encoder:
    def __init__(self, model: DriftModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer, self.labels = tokenizer, {label: n for n, label in enumerate(model.config.labels)}
        self.length = min(model.config.max_length, tokenizer.model_max_length, max_positions(model.backbone.config))
        self.cut = 0
        """How many texts have been cut so far."""

    def __call__(self, texts: Sequence[str]) -> list[Features]:
        features = self._tokenized(texts, self.length + 1)
        long = [position for position, each in enumerate(features) if len(each["input_ids"]) > self.length]
        for position, each in zip(long, self._tokenized([texts[p] for p in long], self.length), strict=True):
            features[position] = each
        self.cut += len(long)
        return features

    def examples(self, rows: Dataset) -> list[tuple[Features, int]]:
        return list(zip(self(rows["text"][:]), (self.labels[label] for label in rows["label"][:]), strict=True))

    def notes(self) -> list[str]:
        return [f"{self.cut:,} texts were cut after {self.length} tokens (--max_length)."] * bool(self.cut)

    def _tokenized(self, texts: Sequence[str], length: int) -> list[Features]:
        # A decoder's tokenizer makes no token of an empty text.
        starts = [text[: self.length * _CHARACTERS_IN_A_TOKEN] or " " for text in texts]
        columns: Any = self.tokenizer(starts, truncation=True, max_length=length) if starts else {}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
