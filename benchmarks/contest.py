"""What the benchmarks share: contenders that take turns, each in a process of its own so that its memory is its own."""

import argparse
import json
import multiprocessing
import platform
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

_player: Any = None


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    return parser


def _start(kind: Callable[..., Any], *arguments: Any) -> None:
    global _player
    sys.stdout = sys.stderr
    _player = kind(*arguments)


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_player, method)(*arguments)


def peak_gib() -> float:
    """This process's peak on the GPU if it has used one, else in main memory."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


class Contender:
    """An instance of `kind` in another process. Calls wait for their result, so one contender works at a time."""

    def __init__(self, kind: Callable[..., Any], *arguments: Any) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._pool.submit(_start, kind, *arguments)

    def __call__(self, method: str, *arguments: Any) -> Any:
        self._started.result()
        return self._pool.submit(_call, method, *arguments).result()

    def finish(self) -> float:
        """End the process, and return its peak memory in GiB."""
        with self._pool:
            return self._pool.submit(peak_gib).result()


def clock() -> float:
    """Seconds, once the GPU has finished what it was given."""
    import torch

    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def hardware() -> str:
    import torch

    from hf_okt.core.distributed.devices import best_dtype, default_device

    device = default_device()
    name = torch.cuda.get_device_name() if device.type == "cuda" else f"{platform.machine()} {device.type}"
    return f"{name}, {torch.get_num_threads()} threads, {best_dtype(device)}"


def spread(key: str, values: Sequence[float]) -> dict[str, Any]:
    return {key: statistics.median(values), f"{key}_range": [min(values), max(values)]}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def show(results: dict[str, Any], as_json: bool) -> None:
    rounded = json.loads(json.dumps(results), parse_float=lambda number: round(float(number), 3))
    print(json.dumps(rounded) if as_json else "\n".join(f"{key}: {value}" for key, value in rounded.items()))
