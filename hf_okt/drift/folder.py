"""A model folder. That of a stream holds, in subfolders, the model as it was after each earlier period."""

from pathlib import Path
from typing import Any

from hf_okt.core.models.base import stored_config
from hf_okt.drift.configuration import DriftConfig
from hf_okt.drift.modeling import DriftModel


def load_config(model: str | Path) -> DriftConfig:
    return DriftConfig.from_dict(stored_config(model))


def load_model(model: str | Path, **options: Any) -> DriftModel:
    """The options are those of `from_pretrained`."""
    return DriftModel.from_pretrained(model, **options)


def stage_folders(model: str | Path, config: DriftConfig) -> list[Path]:
    """Where a stream keeps its model after each period. They are numbered, since a period's name may be any text."""
    return [*(Path(model, f"period-{number}") for number in range(1, len(config.periods))), Path(model)]
