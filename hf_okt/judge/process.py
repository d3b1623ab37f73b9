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

from hf_okt.judge.verdicts import Verdict

MEGABYTE = 2**20
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    """The bounds of one run. CPU time and memory are per process; threads count as processes."""

    cpu_seconds: int = 2
    wall_seconds: int = 10
    memory_mb: int = 256
    output_kb: int = 1024
    disk_mb: int = 16
    processes: int = 32

    def prlimit_flags(self) -> list[str]:
        """The bounds that the kernel keeps for each process, as flags of `prlimit`."""
        return [
            f"--cpu={self.cpu_seconds}:{self.cpu_seconds + 1}",  # SIGXCPU, then SIGKILL.
            f"--as={self.memory_mb * MEGABYTE}",
            f"--fsize={self.disk_mb * MEGABYTE}",
            f"--stack={8 * MEGABYTE}",
            "--nofile=256",
            "--core=0",
        ]


@dataclass(frozen=True)
class Execution:
    status: int
    """As a shell gives it: 128 plus the signal's number for a command that a signal ended."""
    stdout: bytes
    stderr: bytes
    exceeded: Verdict | None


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
        try:
            stdout, stderr, exceeded = _watch(process, limits)
        finally:
            if not _has_ended(process):
                stop(process.pid)
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            kill_group(process.pid)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    by_signal = {
        128 + signal.SIGXCPU: Verdict.TIME_LIMIT,
        128 + signal.SIGKILL: Verdict.TIME_LIMIT,
        128 + signal.SIGXFSZ: Verdict.OUTPUT_LIMIT,
    }
    return Execution(status, stdout, stderr, exceeded or by_signal.get(status))


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    # The process stays a zombie, so that its id cannot pass to a stranger before its group is killed.
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _watch(process: subprocess.Popen[bytes], limits: Limits) -> tuple[bytes, bytes, Verdict | None]:
    """Collect output until the command ends or passes a bound."""
    assert process.stdout and process.stderr
    stdout, stderr = bytearray(), bytearray()
    deadline = time.monotonic() + limits.wall_seconds
    exceeded = None
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        while not exceeded:
            ended = _has_ended(process)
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
