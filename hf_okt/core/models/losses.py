"""A loss of several parts, and the output in which a model gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from transformers.utils import ModelOutput

IGNORED = -100
"""The label that carries no loss."""


@dataclass
class TaskOutput(ModelOutput):
    """`loss_sums` and `loss_counts` are (rows, parts): each row's summed loss, and how many targets it is of."""

    loss: torch.Tensor | None = None
    loss_sums: torch.Tensor | None = None
    loss_counts: torch.Tensor | None = None
    logits: torch.Tensor | None = None

    @classmethod
    def of(cls, losses: torch.Tensor, scored: torch.Tensor, logits: torch.Tensor) -> Self:
        """For a loss of one part. `losses` and `scored` are (rows, targets)."""
        sums, counts = (losses * scored).sum(1, keepdim=True), scored.sum(1, keepdim=True).float()
        return cls(sums.sum() / counts.sum().clamp(min=1), sums, counts, logits)


def weighted_loss(weights: Sequence[float], sums: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    """The weighted sum of each part's mean. All three are (parts,), and a part without targets adds nothing."""
    return (sums.new_tensor(weights) * sums / counts.clamp(min=1)).sum()
