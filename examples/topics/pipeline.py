"""A trained model as a function of one post."""

from pathlib import Path
from typing import Any

import torch

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.core.pipelines import Texts, answer_texts

from .modeling import TopicsModel


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model = TopicsModel.from_pretrained(model, **options)
        self._tokenizer = self.model.stored_tokenizer(options.get("token"), options.get("trust_remote_code", False))

    def __call__(self, text: Texts) -> Any:
        return answer_texts(text, lambda posts: sharded(lambda own: batched(self._pass, own, 32, len, "Posts"), posts))

    @torch.no_grad()
    def _pass(self, posts: list[str]) -> list[dict[str, str]]:
        batch = self._tokenizer(posts, padding=True, truncation=True, return_tensors="pt").to(self.model.device)
        return [{"topic": self.model.config.topics[number]} for number in self.model(**batch).logits.argmax(-1)]
