"""Pass many sequences through a causal model as one row, with no padding.

All but attention treats each token alone, so only attention has to know where a sequence ends. A mask over the whole
row would cost the square of its length; here each sequence is attended to apart.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch.nn.functional import dropout, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

Attend = Callable[..., torch.Tensor]
"""Queries, keys and values (1, heads, tokens, size), `scale` and `dropout_p`, to (1, tokens, heads, size)."""

_NAME = "packed_sdpa"
# The CPU's kernel computes scores for 512 keys at a time, masked or not. Shorter blocks of queries skip more of them.
_CPU_QUERIES = 128
# Up to this length, keeping all attention weights for the backward pass takes less memory than the rest of a layer.
_MOST_KEPT = 2048
CPUS = ("cpu",)
"""The devices where a wasted score costs more than a further call."""


def _attention(module: Any, *inputs: Any, attend: Attend | None = None, **options: Any) -> tuple[torch.Tensor, None]:
    mask = inputs[3] if len(inputs) > 3 else options.get("attention_mask")
    placeholder = mask is not None and mask.dtype == torch.long
    if attend is None and not placeholder:
        return sdpa_attention_forward(module, *inputs, **options)
    if attend is None or not placeholder or any(options.get(name) is not None for name in ("softcap", "position_bias")):
        raise NotImplementedError("This backbone's attention is more than causal, or does not pass on its keywords.")
    return attend(*inputs[:3], scale=options.get("scaling"), dropout_p=options.get("dropout", 0.0)), None


AttentionInterface.register(_NAME, _attention)
AttentionMaskInterface.register(_NAME, sdpa_mask)


def allow_packing(backbone: PreTrainedModel) -> None:
    """Prepare a backbone whose every layer attends to all earlier tokens. Ordinary calls of it work as before."""
    layers = DynamicCache(config=backbone.config).layers
    if (
        backbone.is_backend_compatible()
        and backbone.config._attn_implementation == "sdpa"
        and all(type(layer) is DynamicLayer for layer in layers)
        and _takes_our_attention(backbone)
    ):
        backbone.set_attn_implementation(_NAME)


def _takes_our_attention(backbone: PreTrainedModel) -> bool:
    """Try one layer of its kind, without weights. Whatever goes wrong, padded batches still work."""
    config = deepcopy(backbone.config)
    try:
        config.num_hidden_layers, config._attn_implementation = 1, _NAME
        with torch.device("meta"), torch.no_grad():
            type(backbone)(config).eval()(input_ids=torch.zeros(1, 3, dtype=torch.long), **packed([1, 2], "meta"))
    except Exception:
        return False
    return True


def packs(backbone: PreTrainedModel) -> bool:
    return backbone.config._attn_implementation == _NAME


def attending(attend: Attend, positions: torch.Tensor) -> dict[str, Any]:
    """A backbone's arguments for one row of tokens at `positions` (tokens,), with `attend` as its attention."""
    # A mask of four dimensions keeps the backbone from building one, and no real mask holds integers.
    unread = positions.new_zeros(1, 1, 1, 1)
    return {"attend": attend, "position_ids": positions[None], "attention_mask": unread, "use_cache": False}


def packed(lengths: Sequence[int], device: torch.device | str) -> dict[str, Any]:
    """A backbone's arguments for sequences of these lengths, one after another."""
    positions = torch.cat([torch.arange(length) for length in lengths]).to(device)
    return attending(partial(_each_apart, lengths), positions)


def _each_apart(lengths: Sequence[int], *inputs: torch.Tensor, **options: Any) -> torch.Tensor:
    sequences = zip(*(tensor.split(list(lengths), 2) for tensor in inputs), strict=True)
    return torch.cat([causal_attention(*sequence, **options) for sequence in sequences], 1)


def causal_attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **options: Any) -> torch.Tensor:
    """The `Attend` of a single sequence."""
    shares_keys = query.shape[1] != key.shape[1]
    attention: Callable[..., torch.Tensor] = partial(scaled_dot_product_attention, enable_gqa=shares_keys, **options)
    if query.device.type not in CPUS:
        return attention(query, key, value, is_causal=True).transpose(1, 2)
    if value.dtype == torch.bfloat16 and value.requires_grad and key.shape[2] <= _MOST_KEPT:
        attention = partial(_by_products, **options)
    outputs, end = [], 0
    for block in query.split(_CPU_QUERIES, 2):
        start, end = end, end + block.shape[2]
        seen = torch.ones(end - start, end, dtype=torch.bool).tril_(start)
        outputs.append(attention(block, key[:, :, :end], value[:, :, :end], seen).transpose(1, 2))
    return torch.cat(outputs, 1)


def _by_products(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    seen: torch.Tensor,
    scale: float | None,
    dropout_p: float,
) -> torch.Tensor:
    """Attention as transformers' eager path computes it. In bf16, the CPU's fused backward pass takes twice as long."""
    heads, size = key.shape[1], query.shape[3]
    bias = value.new_zeros(seen.shape).masked_fill_(~seen, -torch.inf).repeat(query.shape[1] // heads, 1)
    queries = query.to(value.dtype).reshape(heads, -1, size)
    scores = torch.baddbmm(bias, queries, key[0].to(value.dtype).mT, alpha=size**-0.5 if scale is None else scale)
    return (dropout(scores.softmax(-1), dropout_p) @ value[0]).view(*query.shape[:3], -1)
