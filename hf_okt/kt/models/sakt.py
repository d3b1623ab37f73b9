"""Self-attentive knowledge tracing (Pandey and Karypis, 2019): the next skill attends to the earlier answers."""

from typing import Any, ClassVar

import torch
from torch import nn
from torch.nn import functional

from hf_okt.kt.configuration import KTConfig
from hf_okt.kt.modeling import Batch, FeedForward, KTModel, SkillEmbedding, by_head


class SAKTConfig(KTConfig):
    model_type = "sakt"


class SAKTBlock(nn.Module):
    def __init__(self, config: SAKTConfig) -> None:
        super().__init__()
        self.head_size, size = config.head_size, config.hidden_size
        self.queries, self.keys_and_values = nn.Linear(size, size), nn.Linear(size, 2 * size)
        self.feed_forward = FeedForward(config)

    def forward(self, states: torch.Tensor, inputs: torch.Tensor, allowed: torch.Tensor | None) -> torch.Tensor:
        queries = by_head(self.queries(states), self.head_size)
        keys, values = by_head(self.keys_and_values(inputs), self.head_size).chunk(2, 1)
        with torch.autocast("cpu", enabled=False):  # A CPU's fused attention is several times slower in bf16.
            queries, keys, values = (part.float() if part.is_cpu else part for part in (queries, keys, values))
            attended = functional.scaled_dot_product_attention(
                queries, keys, values, allowed, is_causal=allowed is None
            )
        return self.feed_forward(states, attended.to(states.dtype))


class SAKTModel(KTModel):
    config_class = SAKTConfig
    recipe: ClassVar[dict[str, Any]] = {"learning_rate": 5e-3}
    _no_split_modules: ClassVar[list[str]] = ["SAKTBlock"]

    def __init__(self, config: SAKTConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.inputs = SkillEmbedding(config, size, 0.3, answers=True)
        self.skills = SkillEmbedding(config, size, 0.3)
        self.positions = nn.Embedding(config.max_len + 1, size)
        # The positions start along one line, so that attending to recent answers is one direction to learn.
        with torch.no_grad():
            self.positions.weight.copy_(torch.linspace(-1, 1, config.max_len + 1)[:, None] * torch.randn(size))
        self.blocks = nn.ModuleList(SAKTBlock(config) for _ in range(config.num_layers))
        self.output = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(size, 1))
        self.post_init()

    def logits(self, batch: Batch) -> torch.Tensor:
        positions = torch.arange(batch.input_ids.shape[1], device=batch.input_ids.device)
        inputs = self.inputs(batch.input_ids) + self.positions(positions.clamp(max=self.config.max_len))
        allowed = None if batch.seen is None else positions <= batch.seen[:, None, :, None]
        states = self.skills(batch.skill_ids)
        for block in self.blocks:
            states = block(states, inputs, allowed)
        return self.output(states)[..., 0]
