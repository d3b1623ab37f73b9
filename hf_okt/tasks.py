"""The tasks. Each is a package whose modules have the same names, and is imported only when it is used."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from hf_okt.core.console import command_line
from hf_okt.core.errors import UserError

TASKS = {
    "okt": "hf_okt.okt",
    "kt": "hf_okt.kt",
    "grading": "hf_okt.grading",
    "coref": "hf_okt.coref",
    "drift": "hf_okt.drift",
}


def task_module(task: str, module: str, command: str | None = None) -> ModuleType:
    if task not in TASKS:
        raise UserError(f"Unknown task {task!r}. Choose from: {', '.join(TASKS)}.")
    if (task, module) == ("okt", "results"):
        module = "evaluation.command"
    if importlib.util.find_spec(f"{TASKS[task]}.{module}") is None:
        able = [name for name, package in TASKS.items() if importlib.util.find_spec(f"{package}.{module}")]
        raise UserError(f"The task {task} has no {command or module}. These have: {', '.join(able)}.")
    return importlib.import_module(f"{TASKS[task]}.{module}")


def task_of(model: str | Path, **hub_options: Any) -> str:
    from hf_okt.core.models.base import stored_config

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


def push_to_hub(
    model: str | Path,
    repo_id: str,
    *,
    private: bool = True,
    token: str | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
    base_model: str | None = None,
) -> Any:
    """Push a trained model's folder, without loading its backbone. The card shows its `metrics.json`, if it has one.

    `base_model` is the Hub id of a backbone that was loaded from a local folder. Returns the commit.
    """
    from hf_okt.core.hub.push import push_saved

    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise UserError(f"{model} is not a folder. Give the --output_dir of `hf-okt train`.")
    config = task_module(task_of(folder), "folder").load_config(folder)
    options = {"private": private, "token": token, "revision": revision, "commit_message": commit_message}
    return push_saved(folder, config, repo_id, base_model=base_model, **options)


def run_recipe(task: str, **settings: Any) -> None:
    """Run `hf-okt train TASK` on the script's own flags, with `settings` as their defaults."""
    with command_line():
        task_module(task, "training").main(sys.argv[1:], settings)
