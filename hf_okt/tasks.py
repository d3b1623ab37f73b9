"""The tasks. Each is a package whose modules have the same names, and is imported only when it is used."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from hf_okt.core.console import command_line
from hf_okt.core.errors import UserError

TASKS = {"okt": "hf_okt.okt"}


def task_module(task: str, module: str) -> ModuleType:
    if task not in TASKS:
        raise UserError(f"Unknown task {task!r}. Choose from: {', '.join(TASKS)}.")
    return importlib.import_module(f"{TASKS[task]}.{module}")


def task_of(model: str | Path, **hub_options: Any) -> str:
    from hf_okt.core.modeling import stored_config

    return stored_config(model, **hub_options)["task"]


def load_dataset(task: str, data: Any, **settings: Any) -> Any:
    """Read a file, folder, archive, DataFrame or Dataset as a `DatasetDict` of train, validation and test.

    The settings are the data flags of `hf-okt train`, such as `attempts="first"` or `split_file="split.csv"`.
    """
    return task_module(task, "builder").load_dataset(data, **settings)


def pipeline(model: str | Path, **options: Any) -> Any:
    """Load a trained model, from a folder or the Hub, as a function of raw input.

    The options are `revision`, `token`, `device`, `dtype`, `model_name_or_path`, `quantization` and
    `trust_remote_code`.
    """
    task = task_of(model, revision=options.get("revision"), token=options.get("token"))
    return task_module(task, "pipeline").Pipeline(model, **options)


def run_recipe(task: str, **settings: Any) -> None:
    """Run `hf-okt train TASK` on the script's own flags, with `settings` as their defaults."""
    with command_line():
        task_module(task, "training").main(sys.argv[1:], settings)
