"""A model folder."""

from pathlib import Path

from hf_okt.core.models.base import stored_config

from .modeling import TopicsConfig


def load_config(model: str | Path) -> TopicsConfig:
    return TopicsConfig.from_dict(stored_config(model))
