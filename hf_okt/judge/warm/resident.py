"""A program of the judge's own that stays in a sandbox, and answers over a socket."""

import socket
import subprocess
from typing import Any

from hf_okt.judge.process import Limits, end
from hf_okt.judge.sandbox import Job, sandboxed, stop_sandbox

PATIENCE_SECONDS = 30
LIFELONG_LIMITS = Limits(cpu_seconds=10**6, memory_mb=8192, disk_mb=256, processes=128)


class Resident:
    """Starts at first use, and again after `close`. It ends at the latest with the thread that started it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._cannot_start = False

    def channel(self) -> socket.socket | None:
        """Its standard input, on which it first sends one byte. None if it does not start on this machine."""
        if not self._running and not self._cannot_start:
            ours, theirs = socket.socketpair()
            ours.settimeout(PATIENCE_SECONDS)
            streams: dict[str, Any] = {"stdin": theirs, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with theirs, sandboxed(self._job) as (command, settings):
                process = subprocess.Popen(command, start_new_session=True, **streams, **settings)
            self._running = process, ours
            try:
                self._cannot_start = not ours.recv(1)
            except OSError:
                self._cannot_start = True
            if self._cannot_start:
                self.close()
        return self._running[1] if self._running else None

    def close(self) -> None:
        if self._running:
            process, channel = self._running
            self._running = None
            with process, channel:
                end(process, stop_sandbox)
