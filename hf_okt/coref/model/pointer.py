"""A head that reads the source where the decoder stands, and scores a cluster by the mentions that it has.

Under constraints, the position in the source and the mentions so far are known at each step. A plain decoder must
learn to keep track of both through attention, which takes a large model or many epochs.
"""

from typing import NamedTuple

import torch
from torch import nn

from hf_okt.coref.generation.constraints import Step
from hf_okt.coref.generation.markers import FIRST_LABEL

_BUCKETS = 16
_DEPTHS = 4
_NEVER = -1e4


class Pieces(NamedTuple):
    """What the pointer needs of each piece of the source: (rows, pieces, ...)."""

    ids: torch.Tensor
    views: torch.Tensor
    """As the next piece, the last one copied, and the first of an open mention; as a mention's first and last."""
    sums: torch.Tensor
    """Running totals from 0, for the mean over a mention."""


class Pointer(nn.Module):
    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        size = hidden_size // 2
        self.views, self.contents = nn.Linear(hidden_size, 5 * size), nn.Linear(hidden_size, size)
        self.history, self.actions = nn.Linear(hidden_size, size), nn.Linear(size, FIRST_LABEL)
        self.roles = nn.Linear(size, 4 * size)
        self.pairs, self.link = nn.Linear(size + 4, size), nn.Linear(size, 1, bias=False)
        self.widths, self.depths, self.distances = (nn.Embedding(n, size) for n in (_BUCKETS, _DEPTHS, _BUCKETS))
        for table in (self.widths, self.depths, self.distances):
            nn.init.normal_(table.weight, std=0.3)

    def read(self, input_ids: torch.Tensor, encoded: torch.Tensor) -> Pieces:
        encoded = _normalised(encoded)
        sums = nn.functional.pad(self.contents(encoded).float().cumsum(1), (0, 0, 1, 0))
        return Pieces(input_ids, self.views(encoded).unflatten(-1, (5, -1)), sums)

    def action_logits(self, pieces: Pieces, decoded: torch.Tensor, step: Step) -> torch.Tensor:
        """(rows, steps, `FIRST_LABEL`). The fields of `step` are (rows, steps)."""
        places = (step.position, (step.position - 1).clamp(min=0), step.start)
        seen = sum(_at(pieces.views[:, :, view], place) for view, place in enumerate(places))
        shape = self.widths(_bucket(step.position - step.start)) + self.depths(step.depth.clamp(max=_DEPTHS - 1))
        return self.actions(nn.functional.gelu(self.history(_normalised(decoded)) + seen + shape))

    def cluster_logits(self, pieces: Pieces, mentions: torch.Tensor, asked: torch.Tensor, size: int) -> torch.Tensor:
        """(rows, asked, `size`): for the mentions at `asked`, the log-sum-exp of their links to each cluster so far.

        `mentions` is (rows, mentions, 3), in the order in which they close.
        """
        first, last, cluster = mentions.unbind(-1)
        mean = (_at(pieces.sums, last + 1) - _at(pieces.sums, first)) / (last + 1 - first)[..., None]
        vectors = nn.functional.gelu(_at(pieces.views[:, :, 3], first) + _at(pieces.views[:, :, 4], last) + mean)
        query, key, later, earlier = self.roles(vectors).chunk(4, -1)

        def pair(ours: torch.Tensor, theirs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            return _at(ours, asked)[:, :, None], theirs[:, None]

        totals = pieces.ids.cumsum(1)
        spelling = [_at(pieces.ids, first), _at(pieces.ids, last), _at(totals, last) - _at(totals - pieces.ids, first)]
        facts = torch.stack([*(torch.eq(*pair(each, each)) for each in spelling), torch.le(*pair(first, first))], -1)
        distance = asked[..., None] - torch.arange(mentions.shape[1], device=asked.device)
        joint = self.pairs(torch.cat([torch.mul(*pair(query, key)), 3 * facts.to(query.dtype)], -1))
        hidden = joint + torch.add(*pair(later, earlier)) + self.distances(_bucket(distance.clamp(min=0)))
        links = self.link(nn.functional.gelu(hidden)).squeeze(-1).float().masked_fill(distance <= 0, _NEVER)
        highest = links.detach().amax(-1, keepdim=True)
        sums = links.new_zeros(*asked.shape, size).scatter_add(
            2, cluster[:, None].expand_as(links), (links - highest).exp()
        )
        return sums.clamp(min=1e-30).log() + highest


def _at(values: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    return values[torch.arange(len(values), device=values.device)[:, None], positions]


def _bucket(distance: torch.Tensor) -> torch.Tensor:
    return (2.3 * (distance + 1).float().log2()).long().clamp(max=_BUCKETS - 1)


def _normalised(states: torch.Tensor) -> torch.Tensor:
    return nn.functional.layer_norm(states, states.shape[-1:])
