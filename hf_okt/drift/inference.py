"""A trained model's probabilities for texts."""

from collections.abc import Sequence

import numpy as np
import torch

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.drift.collator import DataCollatorForWildTime
from hf_okt.drift.examples import Encoder, Features
from hf_okt.drift.modeling import DriftModel

_TEXTS_AT_ONCE = 64


class Predictor:
    def __init__(self, model: DriftModel, token: str | None = None, trust_remote_code: bool = False) -> None:
        self.model, self._collator = model, DataCollatorForWildTime(model.stored_tokenizer(token, trust_remote_code))
        self.encoder = Encoder(model, self._collator.tokenizer)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, labels)"""

        def share(own: Sequence[Features]) -> list[np.ndarray]:
            return batched(self._pass, own, _TEXTS_AT_ONCE, lambda each: len(each["input_ids"]), "Predicting")

        return np.reshape(sharded(share, self.encoder(texts)), (len(texts), len(self.model.config.labels)))

    def likeliest(self, probabilities: np.ndarray) -> list[str]:
        return [self.model.config.labels[number] for number in probabilities.argmax(1)]

    @torch.no_grad()
    def _pass(self, features: list[Features]) -> list[np.ndarray]:
        logits = self.model(**self._collator(features).to(self.model.device)).logits
        return list(logits.cpu().double().softmax(-1).numpy())
