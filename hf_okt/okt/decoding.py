"""Decode many prompts through a fixed number of slots.

`generate` keeps computing for rows that have ended, and copies its whole cache at each token. Programs differ tenfold
in length, so here a row that ends gives its slot to the next prompt, and the cache is written in place.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import Cache, DynamicLayer


def fits_slots(backbone: PreTrainedModel) -> bool:
    """Whether each layer attends to all earlier tokens, through a mask that we can supply."""
    layers = DynamicCache(config=backbone.config).layers
    return (
        backbone.is_backend_compatible()
        and backbone.config._attn_implementation in ("sdpa", "eager")
        and all(type(layer) is DynamicLayer for layer in layers)
    )


class _SlotLayer(DynamicLayer):
    """Keys and values (slots, heads, capacity, size). Each slot is filled from its start, to a length of its own."""

    lengths: torch.Tensor
    longest: int

    def __init__(self, like: DynamicLayer, slots: int, capacity: int) -> None:
        super().__init__()
        self.keys, self.values = (
            x.new_zeros(slots, x.shape[1], capacity, x.shape[3]) for x in (like.keys, like.values)
        )
        self.is_initialized = True

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        rows = torch.arange(len(keys), device=keys.device)
        self.keys[rows, :, self.lengths], self.values[rows, :, self.lengths] = keys[:, :, 0], values[:, :, 0]
        return self.keys[: len(keys), :, : self.longest + 1], self.values[: len(keys), :, : self.longest + 1]

    def fill(self, slot: int, source: DynamicLayer, row: int, length: int) -> None:
        self.keys[slot, :, :length] = source.keys[row, :, :length]
        self.values[slot, :, :length] = source.values[row, :, :length]


@dataclass
class _Row:
    number: int
    prompt_length: int
    limit: int
    tokens: list[int] = field(default_factory=list)

    @property
    def cached(self) -> int:
        """The latest token has been chosen, but not yet read."""
        return self.prompt_length + len(self.tokens) - 1


class SlotDecoder:
    """`choose` turns logits (rows, vocabulary) into tokens (rows,). No row grows past `capacity` tokens."""

    def __init__(
        self,
        backbone: PreTrainedModel,
        choose: Callable[[torch.Tensor], torch.Tensor],
        eos: int,
        slots: int,
        capacity: int,
    ) -> None:
        self.backbone, self.choose, self.eos, self.slots, self.capacity = backbone, choose, eos, slots, capacity
        self._rows: list[_Row] = []
        self._layers: list[_SlotLayer] = []

    def decode(self, prompts: Iterable[tuple[torch.Tensor, int]], samples: int) -> Iterator[tuple[int, list[int]]]:
        """Take each prompt's embeddings (tokens, width) and limit of new tokens. Yield each continuation as it ends.

        Continuations are numbered prompt by prompt, `samples` to each, which share one reading of the prompt.
        """
        for position, (embeddings, limit) in enumerate(prompts):
            cache = DynamicCache(config=self.backbone.config)
            logits = self.backbone(inputs_embeds=embeddings[None], cache=cache, use_cache=True, logits_to_keep=1).logits
            self._layers = self._layers or [_SlotLayer(layer, self.slots, self.capacity) for layer in cache.layers]
            for sample in range(samples):
                for layer, source in zip(self._layers, cache.layers, strict=True):
                    layer.fill(len(self._rows), source, 0, len(embeddings))
                first = self.choose(logits[:, -1]).tolist()
                self._rows.append(_Row(position * samples + sample, len(embeddings), limit, first))
                yield from self._run_while_over(self.slots - 1)
        yield from self._run_while_over(0)

    def _run_while_over(self, rows: int) -> Iterator[tuple[int, list[int]]]:
        yield from self._release()
        while len(self._rows) > rows:
            self._step()
            yield from self._release()

    def _step(self) -> None:
        keys = self._layers[0].keys
        lengths = torch.tensor([row.cached for row in self._rows], device=keys.device)
        longest = max(row.cached for row in self._rows)
        for layer in self._layers:
            layer.lengths, layer.longest = lengths, longest
        unused = torch.arange(longest + 1, device=keys.device) > lengths[:, None]
        logits = self.backbone(
            input_ids=torch.tensor([row.tokens[-1:] for row in self._rows], device=keys.device),
            attention_mask=(unused.to(keys.dtype) * torch.finfo(keys.dtype).min)[:, None, None],
            position_ids=lengths[:, None],
            cache=Cache(layers=self._layers),
            use_cache=True,
        ).logits
        for row, token in zip(self._rows, self.choose(logits[:, -1]).tolist(), strict=True):
            row.tokens.append(token)

    def _release(self) -> Iterator[tuple[int, list[int]]]:
        """Yield the rows that have ended. The last row moves into each gap, so the slots in use stay together."""
        for slot in reversed(range(len(self._rows))):
            row = self._rows[slot]
            if row.tokens[-1] == self.eos or len(row.tokens) >= row.limit:
                yield row.number, row.tokens
                last = self._rows.pop()
                if last is not row:
                    self._rows[slot] = last
                    for layer in self._layers:
                        layer.fill(slot, layer, len(self._rows), last.cached)
