"""`hf-okt train`: from data to a model folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.task import Task


def main(task: Task, argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    task.train(*task.parse_training(f"hf-okt train {task.name}", argv, recipe or {}))
