"""Run one command under limits, and leave none of its processes behind."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import psutil

from hf_okt.judge.verdicts import Verdict

MEGABYTE = 2**20
_POLL_SECONDS = 0.05
_BOUND_BY_SIGNAL = {"SIGXCPU": Verdict.TIME_LIMIT, "SIGKILL": Verdict.TIME_LIMIT, "SIGXFSZ": Verdict.OUTPUT_LIMIT}
_SIGNAL_BY_STATUS = {128 + each: each.name for each in signal.Signals}


@dataclass(frozen=True)
class Limits:
    """The bounds of one run. CPU time and memory are per process; threads count as processes."""

    cpu_seconds: int = 2
    wall_seconds: int = 10
    memory_mb: int = 256
    output_kb: int = 1024
    disk_mb: int = 16
    processes: int = 32

    def resources(self) -> dict[str, tuple[int, int]]:
        """The soft and hard bounds that the kernel keeps for each process, by the names that `prlimit` gives them."""
        sizes = {"as": self.memory_mb * MEGABYTE, "fsize": self.disk_mb * MEGABYTE, "stack": 8 * MEGABYTE}
        bounds = {name: (most, most) for name, most in {**sizes, "nofile": 256, "core": 0}.items()}
        return bounds | {"cpu": (self.cpu_seconds, self.cpu_seconds + 1)}  # SIGXCPU, then SIGKILL.


@dataclass(frozen=True)
class Execution:
    status: int
    """As a shell gives it: 128 plus the signal's number for a command that a signal ended."""
    stdout: bytes
    stderr: bytes
    stopped_for: Verdict | None = None
    """The bound on elapsed time or on output, if the judge had to stop the command."""
    starved: bool = False
    """Whether it still had work to do when the elapsed time ran out."""

    @property
    def signal_name(self) -> str:
        return _SIGNAL_BY_STATUS.get(self.status, "")

    @property
    def exceeded(self) -> Verdict | None:
        return self.stopped_for or _BOUND_BY_SIGNAL.get(self.signal_name)

    @property
    def stopped_by_clock(self) -> bool:
        return self.stopped_for is Verdict.TIME_LIMIT

    @property
    def may_be_machines_fault(self) -> bool:
        """A busy machine starves a program, and one that is short of memory kills it."""
        return self.starved or (self.signal_name == "SIGKILL" and not self.stopped_for)


def nameless_file(content: bytes) -> IO[bytes]:
    """An open file that no path leads to, and which therefore cannot be left behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    os.fchmod(file.fileno(), 0o444)  # Opening /dev/stdin checks this, and the program may run as another user.
    return file


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def supervise(
    command: Sequence[str], stdin: bytes, limits: Limits, stop: Callable[[int], None], **popen_settings: Any
) -> Execution:
    """Keep the bounds on elapsed time and output. `stop` ends a running command, given its process id."""
    pipe = subprocess.PIPE
    with (
        nameless_file(stdin) as source,
        subprocess.Popen(
            command, stdin=source, stdout=pipe, stderr=pipe, start_new_session=True, **popen_settings
        ) as process,
    ):
        assert process.stdout and process.stderr
        try:
            pipes = process.stdout.fileno(), process.stderr.fileno()
            stdout, stderr, exceeded = watch(*pipes, lambda: has_ended(process), limits)
            starved = exceeded is Verdict.TIME_LIMIT and _wants_cpu(process.pid)
        finally:
            end(process, stop)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Execution(status, stdout, stderr, exceeded, starved)


def end(process: subprocess.Popen[bytes], stop: Callable[[int], None]) -> None:
    if not has_ended(process):
        stop(process.pid)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    kill_group(process.pid)


def has_ended(process: subprocess.Popen[bytes]) -> bool:
    # The process stays a zombie, so that its id cannot pass to a stranger before its group is killed.
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def watch(
    stdout_pipe: int, stderr_pipe: int, has_ended: Callable[[], bool], limits: Limits
) -> tuple[bytes, bytes, Verdict | None]:
    """Collect output until the command ends or passes a bound."""
    stdout, stderr = bytearray(), bytearray()
    deadline = time.monotonic() + limits.wall_seconds
    exceeded = None
    with selectors.PollSelector() as pipes:
        pipes.register(stdout_pipe, selectors.EVENT_READ, stdout)
        pipes.register(stderr_pipe, selectors.EVENT_READ, stderr)
        while not exceeded:
            ended = has_ended()
            ready = pipes.select(0 if ended else _POLL_SECONDS if pipes.get_map() else 0.001)
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, 2**16):
                    pipe.data.extend(chunk)
                else:
                    pipes.unregister(pipe.fileobj)
            if max(len(stdout), len(stderr)) > limits.output_kb * 1024:
                exceeded = Verdict.OUTPUT_LIMIT
            elif ended and not ready:
                break
            elif not ended and time.monotonic() > deadline:
                exceeded = Verdict.TIME_LIMIT
    return bytes(stdout), bytes(stderr), exceeded


def _wants_cpu(leader: int) -> bool:
    """Whether any thread of a command is running or waiting for a CPU or a disk, rather than asleep."""
    for process in psutil.Process(leader).children(recursive=True):
        with suppress(psutil.Error):
            states = {psutil.Process(thread.id).status() for thread in process.threads()}
            if states & {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}:
                return True
    return False
