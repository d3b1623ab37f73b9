"""Attentive knowledge tracing (Ghosh, Heffernan and Lan, 2020): Rasch embeddings, and attention that fades.

It differs from the paper in two ways. The distance between two interactions is measured once, from the skills'
embeddings, and not in each head of each block. And only answered questions have Rasch embeddings, while the asked one's
difficulty is taken off the logit: layers that read it learn to magnify it, since it was fitted to the same answers.
"""

from typing import Any, ClassVar

import torch
from torch import nn
from torch.nn import functional

from hf_okt.kt.configuration import KTConfig
from hf_okt.kt.modeling import Batch, Difficulties, FeedForward, KTModel, SkillEmbedding, by_head

_MASKED = -1e9


class AKTConfig(KTConfig):
    model_type = "akt"


class AKTBlock(nn.Module):
    def __init__(self, config: AKTConfig) -> None:
        super().__init__()
        self.head_size, size = config.head_size, config.hidden_size
        self.keys, self.values = nn.Linear(size, size), nn.Linear(size, size)
        self.fading = nn.Parameter(torch.linspace(-3, 0, config.num_heads)[:, None, None].clone())
        self.feed_forward = FeedForward(config)

    def forward(
        self,
        states: torch.Tensor,
        keys: torch.Tensor,
        values: torch.Tensor,
        distances: torch.Tensor,
        mask: torch.Tensor,
    ) -> torch.Tensor:
        """`keys` are also the queries. `distances` and `mask` are (rows, 1, length, length)."""
        keys, values = by_head(self.keys(keys), self.head_size), by_head(self.values(values), self.head_size)
        fading = (distances.to(keys.dtype) * -functional.softplus(self.fading).to(keys.dtype)).exp()
        scores = torch.addcmul(mask.to(keys.dtype), (keys * self.head_size**-0.5) @ keys.mT, fading)
        # Where nothing comes before, the softmax would spread over what is masked.
        attended = (scores.softmax(-1) @ values) * (mask.amax(-1, keepdim=True) == 0)
        return self.feed_forward(states, attended)


class AKTModel(KTModel):
    config_class = AKTConfig
    recipe: ClassVar[dict[str, Any]] = {"learning_rate": 5e-3, "num_train_epochs": 8}
    _no_split_modules: ClassVar[list[str]] = ["AKTBlock"]

    def __init__(self, config: AKTConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.skills, self.skill_variations = (SkillEmbedding(config, size, 0.3) for _ in range(2))
        self.answers, self.answer_variations = (SkillEmbedding(config, size, 0.3, answers=True) for _ in range(2))
        self.difficulties = Difficulties(config)
        self.skill_bias = SkillEmbedding(config, 1, 0.0)
        self.question_encoder, self.knowledge_encoder, self.retriever = (
            nn.ModuleList(AKTBlock(config) for _ in range(config.num_layers)) for _ in range(3)
        )
        self.output = nn.Sequential(
            nn.Linear(2 * size, size), nn.ReLU(), nn.Dropout(config.dropout), nn.Linear(size, 1)
        )
        self.post_init()

    def logits(self, batch: Batch) -> torch.Tensor:
        skills, difficulties = self.skills(batch.skill_ids), self.difficulties(batch.question_ids)
        answer_ids = batch.input_ids.roll(-1, 1)  # Each answer is at its own question's position. The masks shift it.
        variations = self.skill_variations(batch.skill_ids) + self.answer_variations(answer_ids)
        knowledge = skills + self.answers(answer_ids) + difficulties.detach() * variations
        positions = torch.arange(skills.shape[1], device=skills.device)
        gaps = (positions[None] if batch.seen is None else batch.seen)[:, None, :, None] - positions
        earlier = torch.where(gaps > 0, 0, _MASKED)
        with_itself = earlier.masked_fill(positions[:, None] == positions, 0)
        questions, distances = skills, _distances(skills, gaps, with_itself)
        for block in self.question_encoder:
            questions = block(questions, questions, questions, distances, with_itself)
        for block in self.knowledge_encoder:
            knowledge = block(knowledge, knowledge, knowledge, distances, with_itself)
        states = skills
        for block in self.retriever:
            states = block(states, questions, knowledge, distances, earlier)
        return (self.output(torch.cat([states, skills], -1)) + self.skill_bias(batch.skill_ids) - difficulties)[..., 0]

    def penalty(self, batch: Batch) -> torch.Tensor:
        return self.difficulties.penalty(batch.question_ids)


@torch.no_grad()
def _distances(questions: torch.Tensor, gaps: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The root of the gap in time, times the share of attention that goes to the questions since then."""
    with torch.autocast(questions.device.type, enabled=False):
        size = questions.shape[-1]
        vectors = functional.layer_norm(questions.float(), [size])[:, None] * size**-0.25
        since = 1 - (vectors @ vectors.mT + mask).softmax(-1).cumsum(-1)
        return (since.clamp_(min=0) * gaps.clamp(min=0)).sqrt_()
