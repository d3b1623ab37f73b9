"""A backbone's regression head, beside the weights of the wording."""

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_okt.core.finetune.classifier import ClassifierModel
from hf_okt.core.models.backbone import max_positions
from hf_okt.grading.collator import DataCollatorForGrading
from hf_okt.grading.configuration import GradingConfig
from hf_okt.grading.wording import BUCKETS, WEIGHTS, Wording


class GradingModel(ClassifierModel):
    """`labels` are scores. `logits`, (rows, 1), are the head's alone, in standard deviations from the mean score."""

    config_class = GradingConfig

    def __init__(self, config: GradingConfig, backbone: PreTrainedModel) -> None:
        super().__init__(config, backbone)
        # A head that learns a number under dropout is biased once dropout is off.
        for name, module in backbone.named_modules():
            if isinstance(module, nn.Dropout) and "lora_dropout" not in name:
                module.p = 0.0
        self.wording_rarity = nn.Parameter(torch.ones(BUCKETS), requires_grad=False)
        self.wording_weights = nn.Parameter(torch.zeros(WEIGHTS), requires_grad=False)

    def wording(self) -> Wording:
        return Wording(
            *(table.detach().cpu().double().numpy() for table in (self.wording_rarity, self.wording_weights))
        )

    def collator(self, tokenizer: PreTrainedTokenizerBase) -> DataCollatorForGrading:
        """The layout and the length that suit the backbone."""
        length = min(self.config.max_length, max_positions(self.backbone.config))
        return DataCollatorForGrading(tokenizer, self.is_decoder, length)

    def row_losses(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return super().row_losses(logits, (labels - self.config.mean) / self.config.spread)

    def scores_of(self, deviations: np.ndarray) -> np.ndarray:
        config = self.config
        return np.clip(config.mean + config.spread * deviations.astype(float), config.lowest, config.highest)
