"""A model with LoRA merged into its weights, or left out, as a twin. The model itself is never changed."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from peft.tuners.lora import Linear, LoraLayer

Model = TypeVar("Model", bound=torch.nn.Module)

_MOST_BYTES = 2**31


def with_lora_merged(model: Model) -> Model:
    """Merging spares two products in every layer.

    Nothing is merged into weights of less than 32 bits, where it would be rounded away, nor where the copies would be
    large, as the output layer's would be.
    """
    backbone: Any = getattr(model, "backbone", model)
    output_layer = backbone.get_output_embeddings()
    mergeable = {
        layer
        for layer in model.modules()
        if isinstance(layer, Linear)
        and layer is not output_layer
        and not (layer.disable_adapters or layer.merged)
        and type(layer.weight) is torch.nn.Parameter
        and layer.weight.dtype == torch.float32
        and layer.weight.dim() == 2
    }
    if not mergeable or sum(layer.weight.nbytes for layer in mergeable) > _MOST_BYTES:
        return model
    return _twin(model, lambda layer: _merged(layer) if layer in mergeable else layer)


def without_lora(model: Model) -> Model:
    return _twin(model, lambda layer: layer.get_base_layer())


def _twin(module: Any, replace: Callable[[Any], torch.nn.Module]) -> Any:
    """A copy that shares all weights, and has `replace(layer)` in the place of each layer under LoRA."""
    if isinstance(module, LoraLayer):
        return replace(module)
    if module is None or not module._modules:
        return module
    twin = copy.copy(module)
    twin._modules = {name: _twin(child, replace) for name, child in module._modules.items()}
    vars(twin).pop("forward", None)  # accelerate wraps it in training, and its wrapper calls the original.
    return twin


@torch.no_grad()
def _merged(layer: Linear) -> torch.nn.Module:
    weight = layer.weight + sum(layer.get_delta_weight(name) for name in layer.active_adapters)
    plain = copy.copy(layer.get_base_layer())
    plain._parameters = {**plain._parameters, "weight": torch.nn.Parameter(weight, requires_grad=False)}
    return plain
