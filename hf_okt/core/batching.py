"""Run a function over many items, shared out among the processes of a launch."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from hf_okt.core.devices import default_device

Item = TypeVar("Item")


def start_processes(use_cpu: bool) -> torch.device:
    """Join the other processes of a launch, if there are any, and return this one's device."""
    return PartialState(cpu=use_cpu or default_device().type == "cpu").device


def _launch() -> PartialState | None:
    # Asking for the state before anyone has set it would fix the device for good.
    return PartialState() if PartialState._shared_state and PartialState().num_processes > 1 else None


def is_main_process() -> bool:
    return (state := _launch()) is None or state.is_main_process


def progress(total: int, description: str | None) -> tqdm:
    """A bar that appears only on the main process, and only once the work has proved long."""
    hidden = description is None or not is_main_process()
    return tqdm(total=total, desc=description, delay=2, mininterval=1, miniters=0, disable=hidden)


def sharded(function: Callable[[Sequence[Item]], list[Any]], items: Sequence[Item]) -> list[Any]:
    """`function(items)`, of which each process computes a share. Every process gets each result once, in order."""
    if (state := _launch()) is None:
        return function(items)
    shares = gather_object([function(items[state.process_index :: state.num_processes])])
    results: list[Any] = [None] * len(items)
    for process, share in enumerate(shares):
        results[process :: state.num_processes] = share
    return results


def batched(
    function: Callable[[list[Item]], Sequence[Any]],
    items: Sequence[Item],
    size: int,
    key: Callable[[Item], Any],
    description: str | None,
) -> list[Any]:
    """`function`'s result for each item, in order. Items that are neighbours by `key` share a batch."""
    order = sorted(range(len(items)), key=lambda position: key(items[position]))
    results: list[Any] = [None] * len(items)
    with progress(len(items), description) as bar:
        for start in range(0, len(items), size):
            positions = order[start : start + size]
            for position, result in zip(positions, function([items[p] for p in positions]), strict=True):
                results[position] = result
            bar.update(len(positions))
    return results
