"""The decoder's cache, for outputs of many hundred steps."""

from typing import Any

import torch
from transformers import Cache, DynamicCache, EncoderDecoderCache
from transformers.cache_utils import DynamicLayer


class _RoomyLayer(DynamicLayer):
    """Doubles its room when it is full. The library's layer copies all that it holds at every step."""

    _room: torch.Tensor
    """(keys and values, beams, heads, steps, size)."""

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        new, start = torch.stack([keys, values]), self.get_seq_length()
        end = start + new.shape[3]
        if not start or end > self._room.shape[3]:
            self._room = torch.nn.functional.pad(self._room if start else new, (0, 0, 0, end))
        self._room[:, :, :, start:end] = new
        (self.keys, self.values), self.is_initialized = self._room[:, :, :, :end], True
        return self.keys, self.values

    def reorder_cache(self, parents: torch.Tensor) -> None:
        held = self._room[:, :, :, : self.get_seq_length()]
        moved = (parents != torch.arange(len(parents), device=parents.device)).nonzero()[:, 0]
        held[:, moved] = held[:, parents[moved]]
        self._room = self._room[:, : len(parents)]
        self.keys, self.values = held[:, : len(parents)]


def new_cache() -> EncoderDecoderCache:
    return EncoderDecoderCache(Cache(layer_class_to_replicate=_RoomyLayer), DynamicCache())
