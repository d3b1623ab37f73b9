"""DKT with AKT's Rasch terms: it knows how hard each answered question was, and how hard the asked one is."""

from typing import Any, ClassVar

import torch

from hf_okt.kt.modeling import Batch, Difficulties, SkillEmbedding
from hf_okt.kt.models.dkt import DKTConfig, DKTModel


class RaschDKTConfig(DKTConfig):
    model_type = "rasch_dkt"


class RaschDKTModel(DKTModel):
    config_class = RaschDKTConfig
    recipe: ClassVar[dict[str, Any]] = DKTModel.recipe | {
        "learning_rate": 1e-2,
        "num_train_epochs": 8,
        "question_l2": 0.4,
    }

    def __init__(self, config: RaschDKTConfig) -> None:
        super().__init__(config)
        self.variations = SkillEmbedding(config, config.hidden_size, 0.1, answers=True)
        self.difficulties = Difficulties(config)

    def logits(self, batch: Batch) -> torch.Tensor:
        difficulties = self.difficulties(batch.question_ids)
        answered = difficulties.detach().roll(1, 1)  # The last rolls to the start, where the input is padding.
        inputs = self.inputs(batch.input_ids) + answered * self.variations(batch.input_ids)
        return self.trace(inputs, batch) - difficulties[..., 0]

    def penalty(self, batch: Batch) -> torch.Tensor:
        return self.difficulties.penalty(batch.question_ids)
