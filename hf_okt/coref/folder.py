"""A model folder."""

from pathlib import Path
from typing import Any

from hf_okt.core.models.base import stored_config
from hf_okt.coref.model.configuration import CorefConfig
from hf_okt.coref.model.modeling import CorefModel


def load_config(model: str | Path) -> CorefConfig:
    return CorefConfig.from_dict(stored_config(model))


def load_model(model: str | Path, **options: Any) -> CorefModel:
    """The options are those of `from_pretrained`."""
    return CorefModel.from_pretrained(model, **options)
