"""The file of a model's trained weights. Its header holds their digest, so every copy of it can be checked."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hf_okt.core.errors import UserError
from hf_okt.core.models.folder import WEIGHTS_DIGEST


def digest_of(weights: Mapping[str, torch.Tensor]) -> str:
    """What ties a file, and an evaluation, to the weights that it is of."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(weights[name].float().numpy().tobytes())
    return digest.hexdigest()


def write_weights(weights: dict[str, torch.Tensor], path: Path) -> None:
    # safetensors writes several entries in random order. With one, equal weights give equal files.
    save_file(weights, path, metadata={WEIGHTS_DIGEST: digest_of(weights)})


def read_weights(path: Path, shown_as: Path | None = None) -> dict[str, torch.Tensor]:
    """A file without a digest, as 0.1.0 and other programs write it, is taken as it is."""
    try:
        with safe_open(path, "pt") as file:
            stored, names = (file.metadata() or {}).get(WEIGHTS_DIGEST), file.keys()
            weights = {name: file.get_tensor(name) for name in names}
        if stored is not None and stored != digest_of(weights):
            raise ValueError("its weights do not match the hash that was stored with them")
    except (SafetensorError, OSError, ValueError) as error:
        raise UserError(f"{shown_as or path} is damaged ({error}). Copy or train the model again.") from error
    return weights
