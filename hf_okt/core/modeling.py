"""A model made of a frozen backbone and trained parts, of which only the trained parts are stored."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, cached_file

from hf_okt.core.backbone import BackboneSettings, load_backbone
from hf_okt.core.devices import default_device
from hf_okt.core.errors import UserError, listing
from hf_okt.core.outputs import check_version, replacing

MODEL_FORMAT_VERSION = 1


class AdaptedConfig(PreTrainedConfig, BackboneSettings):
    """`task` is the name under which the command line and the pipeline find the model's code."""

    task: str = ""
    format_version: int = MODEL_FORMAT_VERSION


def model_file(model: str | Path, name: str, **hub_options: Any) -> Path:
    """The path of one file of a model, given by its folder or Hub id."""
    missing = UserError(
        f"{model} is not a trained model: no {name} was found there. "
        "Give the --output_dir of `hf-okt train`, or the Hub id of a model that you have access to."
    )
    try:
        path = cached_file(str(model), name, **hub_options)
    except (OSError, ValueError) as error:
        raise missing from error
    if path is None:
        raise missing
    return Path(path)


def stored_config(model: str | Path, **hub_options: Any) -> dict[str, Any]:
    path = model_file(model, CONFIG_NAME, **hub_options)
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Copy or train the model again.") from error
    if not isinstance(config, dict) or not {"task", "format_version"} <= config.keys():
        raise UserError(f"{model} was not trained by hf_okt. To use it as a backbone, pass it to `hf-okt train`.")
    check_version(config, MODEL_FORMAT_VERSION, model)
    return config


class AdaptedModel(PreTrainedModel):
    """Subclasses take `(config, backbone)`, and keep all that is borrowed from the backbone in `self.backbone`."""

    config_class: ClassVar[type[AdaptedConfig]] = AdaptedConfig
    supports_gradient_checkpointing = True

    def init_weights(self) -> None:
        """Do nothing: the backbone is pretrained and tied already, and each trained part initialises itself."""

    @staticmethod
    def is_stored(name: str) -> bool:
        return not name.startswith("backbone.") or ".lora_" in name

    def stored_weights(self, state_dict: dict[str, torch.Tensor] | None = None) -> dict[str, torch.Tensor]:
        weights = dict(self.named_parameters()) if state_dict is None else state_dict
        return {name: weight.detach().cpu().contiguous() for name, weight in weights.items() if self.is_stored(name)}

    def save_pretrained(
        self,
        save_directory: str | Path,
        is_main_process: bool = True,
        state_dict: dict[str, torch.Tensor] | None = None,
        **_: Any,
    ) -> None:
        """Write the trained weights, then the configuration, which marks the folder as holding a whole model."""
        if not is_main_process:
            return
        with replacing(Path(save_directory, SAFE_WEIGHTS_NAME)) as partial:
            save_file(self.stored_weights(state_dict), partial, metadata={"format": "pt"})
        self.config.architectures = [type(self).__name__]
        with replacing(Path(save_directory, CONFIG_NAME)) as partial:
            self.config.to_json_file(partial)

    def load_weights(self, path: Path) -> None:
        """Load every trained part, or fail: a part left at its random start would go unnoticed."""
        try:
            weights = load_file(path)
        except (SafetensorError, OSError) as error:
            raise UserError(f"{path} is damaged ({error}). Copy or train the model again.") from error
        own = {name: weight for name, weight in self.named_parameters() if self.is_stored(name)}
        differing = own.keys() ^ weights.keys() or {name for name in own if own[name].shape != weights[name].shape}
        if differing:
            raise UserError(
                f"{path} does not match the model at {listing(sorted(differing), 2)}. "
                "Use the backbone, data and settings that it was trained with."
            )
        with torch.no_grad():
            for name, weight in own.items():
                weight.copy_(weights[name])

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path,
        *,
        revision: str | None = None,
        token: str | None = None,
        device: str | torch.device | None = None,
        dtype: torch.dtype | None = None,
        model_name_or_path: str | None = None,
        quantization: str | None = None,
        trust_remote_code: bool = False,
    ) -> Self:
        """Load a folder or Hub id. `model_name_or_path` and `quantization` override how the backbone is loaded."""
        stored = stored_config(model, revision=revision, token=token)
        if stored["model_type"] != cls.config_class.model_type:
            raise UserError(f"{model} holds a {stored['architectures'][0]}, not a {cls.__name__}. Load it as that.")
        if model_name_or_path:
            stored |= {"model_name_or_path": model_name_or_path, "model_revision": None}
        config = cls.config_class.from_dict(stored | {"quantization": quantization or stored["quantization"]})
        config.check_backbone_settings()
        device = torch.device(device or default_device())
        loaded = cls(config, load_backbone(config, device, dtype, trust_remote_code))
        loaded.load_weights(model_file(model, SAFE_WEIGHTS_NAME, revision=revision, token=token))
        return loaded.to(device).eval()
