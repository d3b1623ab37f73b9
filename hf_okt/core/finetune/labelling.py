"""Give each text one of several named labels."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from typing import Any

import numpy as np
import torch
from transformers import DataCollatorWithPadding, PreTrainedTokenizerBase

from hf_okt.core.distributed.processes import sharded_batches
from hf_okt.core.finetune.classifier import ClassifierConfig, ClassifierModel
from hf_okt.core.models.backbone import max_positions
from hf_okt.core.pipelines import Texts, answer_texts

Features = dict[str, list[int]]
_CHARACTERS_IN_A_TOKEN = 100
"""An upper bound. Text beyond it would be cut anyway, so it is not tokenized."""
_TEXTS_AT_ONCE = 64


class LabellingConfig(ClassifierConfig):
    labels: list[str] = field(default_factory=list)
    """In the order of the logits."""
    max_length: int = 128

    def learn_labels(self, labels: Iterable[str]) -> None:
        self.labels = sorted(set(labels))
        self.num_outputs = len(self.labels)

    def purpose(self) -> str:
        return f"A classifier of texts into {len(self.labels):,} labels."

    def example_request(self) -> dict[str, Any]:
        return {"text": "The council votes on its budget today."}


class Encoder:
    """Texts as tokens."""

    def __init__(self, model: ClassifierModel, tokenizer: PreTrainedTokenizerBase) -> None:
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

    def notes(self) -> list[str]:
        return [f"{self.cut:,} texts were cut after {self.length} tokens (--max_length)."] if self.cut else []

    def _tokenized(self, texts: Sequence[str], length: int) -> list[Features]:
        # A decoder's tokenizer makes no token of an empty text.
        starts = [text[: self.length * _CHARACTERS_IN_A_TOKEN] or " " for text in texts]
        columns: Any = self.tokenizer(starts, truncation=True, max_length=length) if starts else {}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


class Pipeline:
    def __init__(self, model: ClassifierModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.encoder, self._collator = model, Encoder(model, tokenizer), DataCollatorWithPadding(tokenizer)

    def __call__(self, text: Texts) -> Any:
        """Return `{"label": ..., "probabilities": {label: chance}}`, with the likeliest label first.

        For a batch, pass a list of texts or of `{"text": ...}`, and get a list.
        """
        return answer_texts(text, self._labels)

    def _labels(self, texts: list[str]) -> list[dict[str, Any]]:
        results = []
        for chances in self.probabilities([text.strip() for text in texts]).tolist():
            ranked = sorted(zip(self.model.config.labels, chances, strict=True), key=lambda pair: -pair[1])
            results.append({"label": ranked[0][0], "probabilities": dict(ranked)})
        return results

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, labels)"""
        features = self.encoder(texts)
        found = sharded_batches(self._pass, features, _TEXTS_AT_ONCE, lambda row: len(row["input_ids"]), "Predicting")
        return np.reshape(found, (len(texts), len(self.model.config.labels)))

    def likeliest(self, probabilities: np.ndarray) -> list[str]:
        return [self.model.config.labels[number] for number in probabilities.argmax(1)]

    @torch.no_grad()
    def _pass(self, features: list[Features]) -> list[np.ndarray]:
        logits = self.model(**self._collator(features).to(self.model.device)).logits
        return list(logits.cpu().double().softmax(-1).numpy())
