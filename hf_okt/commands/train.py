"""`hf-okt train`: from data to a model folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from hf_okt.core.io.locks import sole_run_in
from hf_okt.core.task import Task


def main(task: Task, argv: Sequence[str], recipe: Mapping[str, Any] | None = None) -> None:
    data, run, config, args = task.parse_training(f"hf-okt train {task.name}", argv, recipe or {})
    with sole_run_in(args.output_dir):
        task.train(data, run, config, args)
