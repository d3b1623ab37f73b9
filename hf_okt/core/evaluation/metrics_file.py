"""An evaluation on disk: its figures as JSON, and beside them the per-row results that they come from."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import read_json, replacing_together, write_json, write_records

METRICS_FILE = "metrics.json"
METRICS_FORMAT_VERSION = 1


def default_metrics_path(model: str, scope: str) -> Path:
    name = METRICS_FILE if scope == "test" else f"metrics_{scope}.json"
    return Path(model, name) if Path(model).is_dir() else Path(name)


def results_path(metrics: Path) -> Path:
    return metrics.with_suffix(".rows.jsonl")


def write_evaluation(path: Path, task: str, summary: Mapping[str, Any], results: Sequence[Mapping[str, Any]]) -> None:
    with replacing_together(path.parent, last=path.name) as partial:
        write_records(partial / results_path(path).name, results)
        write_json(partial / path.name, {"format_version": METRICS_FORMAT_VERSION, "task": task, **summary})


def read_evaluation(run: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Take a model folder or a metrics file."""
    path = Path(run, METRICS_FILE) if Path(run).is_dir() else Path(run)
    if not path.is_file():
        raise UserError(f"{run} has no evaluation: {path} does not exist. Run `hf-okt evaluate` first.")
    summary = read_json(path, METRICS_FORMAT_VERSION)
    try:
        return summary, [json.loads(line) for line in results_path(path).read_bytes().splitlines()]
    except (OSError, ValueError) as error:
        raise UserError(f"{results_path(path)} cannot be read ({error}). Run `hf-okt evaluate` again.") from error


def stored_evaluation(model: str, weights: str) -> dict[str, Any] | None:
    """The evaluation in the model's folder, if it is of the weights with this digest."""
    path = Path(model, METRICS_FILE)
    summary = read_json(path, METRICS_FORMAT_VERSION) if path.is_file() else {}
    return summary if summary.get("weights") == weights else None
