"""A grading model's folder."""

from pathlib import Path
from typing import Any

from hf_okt.core.models.base import stored_config
from hf_okt.grading.configuration import GradingConfig
from hf_okt.grading.modeling import GradingModel


def load_config(model: str | Path) -> GradingConfig:
    return GradingConfig.from_dict(stored_config(model))


def load_model(model: str | Path, **options: Any) -> GradingModel:
    """The options are those of `from_pretrained`."""
    return GradingModel.from_pretrained(model, **options)
