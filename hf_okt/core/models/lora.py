"""Add LoRA into the frozen weights for the length of a block, which spares two products in every layer."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from peft.tuners.lora import Linear
from transformers import PreTrainedModel

_MOST_BYTES = 2**31


@contextmanager
def merged_lora(backbone: PreTrainedModel) -> Iterator[None]:
    """Merge into copies, since taking LoRA out again would leave the frozen weights changed by rounding.

    Nothing is merged into weights of less than 32 bits, where it would be rounded away, nor where the copies would be
    large. The output layer is left alone, as it may be tied to the embeddings.
    """
    layers = [
        layer
        for layer in backbone.modules()
        if isinstance(layer, Linear)
        and layer is not backbone.get_output_embeddings()
        and not (layer.disable_adapters or layer.merged)
        and type(layer.weight) is torch.nn.Parameter
        and layer.weight.dtype == torch.float32
        and layer.weight.dim() == 2
    ]
    if sum(layer.weight.nbytes for layer in layers) > _MOST_BYTES:
        layers = []
    frozen = [layer.weight.data for layer in layers]
    try:
        for layer in layers:
            layer.weight.data = layer.weight.data.clone()
            layer.merge()
        yield
    finally:
        for layer, weight in zip(layers, frozen, strict=True):
            layer.weight.data = weight
            layer.merged_adapters.clear()
