"""The hidden folder in which output is written until it is whole."""

import hashlib
import os
import re
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PREFIX = ".hf_okt-partial-"
_NAME = re.compile(rf"{re.escape(_PREFIX)}(?P<machine>[0-9a-f]{{8}})-(?P<process>[0-9]{{1,9}})-\w+")
_SECONDS_OF_A_DAY = 24 * 60 * 60


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a new folder inside `folder`, and remove it afterwards. Those of killed processes are removed first."""
    machine = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]
    for other in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its own process may remove it at any moment.
            if _is_abandoned(other, machine):
                shutil.rmtree(other)
    prefix = f"{_PREFIX}{machine}-{os.getpid()}-"
    with _unwinding_on_sigterm(), tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
        yield Path(scratch)


def _is_abandoned(scratch: Path, this_machine: str) -> bool:
    """Another machine's processes cannot be seen from here, but no write takes a day."""
    if not (owner := _NAME.fullmatch(scratch.name)):
        return False
    if owner["machine"] == this_machine and not psutil.pid_exists(int(owner["process"])):
        return True
    return time.time() - scratch.stat().st_mtime > _SECONDS_OF_A_DAY


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """`kill` and schedulers send SIGTERM, which would end Python without any cleaning up."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
