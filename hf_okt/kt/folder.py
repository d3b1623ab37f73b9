"""A model folder, whose configuration says which model it holds."""

from pathlib import Path
from typing import Any

from hf_okt.core.models.base import stored_config
from hf_okt.kt.configuration import KTConfig
from hf_okt.kt.modeling import KTModel
from hf_okt.kt.models import model_class


def load_config(model: str | Path) -> KTConfig:
    stored = stored_config(model)
    return model_class(stored["model_type"]).config_class.from_dict(stored)


def load_model(model: str | Path, **options: Any) -> KTModel:
    """The options are those of `from_pretrained`."""
    stored = stored_config(model, revision=options.get("revision"), token=options.get("token"))
    return model_class(stored["model_type"]).from_pretrained(model, **options)
