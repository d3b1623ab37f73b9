"""Where commands run: in bubblewrap, or, when the user insists, in a plain temporary folder."""

import dataclasses
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from hf_okt.core.errors import UserError
from hf_okt.judge.process import MEGABYTE, Execution, Limits, kill_group, nameless_file, supervise

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8"}
_FOLDER = "/tmp"
_NOBODY = 65534
_PAGE = 2**16  # The largest that Linux uses.

# Installed software only. /usr is not taken whole, since containers often keep the user's project in /usr/src.
_SOFTWARE = ("bin", "lib", "lib64", "libexec", "include", "share")
_SYSTEM_FOLDERS = (
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in _SOFTWARE),
    "/etc/alternatives",
    "/etc/ld.so.cache",
)

# The shell is process 1. When it ends, the kernel ends every process of the sandbox before bubblewrap returns.
# Its mark tells a program's failure from a failure to set the sandbox up, which must never become a verdict.
_STARTED = "+"
_FIRST_PROCESS = ("sh", "-c", f'printf {_STARTED} >&2; "$@"; exit $?', "sh")


@dataclasses.dataclass(frozen=True)
class Job:
    """A command, and the files that its otherwise empty working folder holds."""

    command: Sequence[str]
    limits: Limits
    files: Mapping[str, bytes] = dataclasses.field(default_factory=dict)
    stdin: bytes = b""
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    mounts: Sequence[str] = ()


def run_in_sandbox(job: Job) -> Execution:
    with sandboxed(dataclasses.replace(job, command=[*_FIRST_PROCESS, *job.command])) as (command, settings):
        execution = supervise(command, job.stdin, job.limits, stop_sandbox, **settings)
    if not execution.stderr.startswith(_STARTED.encode()):
        cause = execution.stderr.decode(errors="replace").strip() or "it gave no sign of life in time"
        raise UserError(f"The sandbox did not start ({cause}).")
    return dataclasses.replace(execution, stderr=execution.stderr[len(_STARTED) :])


@contextmanager
def sandboxed(job: Job) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """The words and the settings of `Popen` that start a job as process 1 of a new sandbox."""
    with ExitStack() as stack:
        files = {name: stack.enter_context(nameless_file(content)).fileno() for name, content in job.files.items()}
        bounded = ["prlimit", *_prlimit_flags(sandbox_resources(job.limits)), "--"]
        command = [*_without_root(), *_bubblewrap(job, files), "--", *bounded, *job.command]
        yield command, {"pass_fds": list(files.values()), "env": {}, "cwd": "/"}


def sandbox_resources(limits: Limits) -> dict[str, tuple[int, int]]:
    # Set inside the new user namespace, the bound on processes counts those of this sandbox alone, and its process 1.
    return limits.resources() | {"nproc": (limits.processes + 1, limits.processes + 1)}


def can_be_seen(path: Path, mounts: Sequence[str]) -> bool:
    """Whether a sandbox with these mounts shows any of a folder of the host's."""
    path, shown = path.resolve(), [Path(mount).resolve() for mount in (*_SYSTEM_FOLDERS, *mounts)]
    return any(path.is_relative_to(mount) or mount.is_relative_to(path) for mount in shown)


def run_without_sandbox(job: Job) -> Execution:
    with tempfile.TemporaryDirectory(prefix="hf_okt-") as folder:
        for name, content in job.files.items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o700)
        environment = {**_ENVIRONMENT, "HOME": folder, "TMPDIR": folder, **job.environment}
        command = [_tool("prlimit"), *_prlimit_flags(job.limits.resources()), "--", *job.command]
        return supervise(command, job.stdin, job.limits, kill_group, cwd=folder, env=environment)


def sandbox_problem() -> str | None:
    """None where the sandbox starts and keeps its bounds; else the cause and the remedy."""
    if sys.platform != "linux":
        return "The judge runs on Linux only, since its sandbox is bubblewrap. Use a Linux machine, WSL 2 or a VM."
    if not shutil.which("bwrap"):
        return "The sandbox, bubblewrap, is not installed. Get it with `apt install bubblewrap` or your system's like."
    two_children = ("sh", "-c", "sleep 9 & sleep 9 &")
    try:
        allowed, refused = (run_in_sandbox(Job(two_children, Limits(processes=most))) for most in (3, 2))
    except (UserError, OSError) as error:
        return (
            f"{error} It needs bubblewrap 0.8 or later, util-linux, and leave to make user namespaces, "
            "which a container or AppArmor may withhold: see docs/judge.md."
        )
    if allowed.status != 0:
        cause = allowed.stderr.decode(errors="replace").strip()
        return f"The sandbox cannot run programs ({cause}). It needs util-linux, and Linux 5.14 or later."
    if refused.status == 0:
        return "The sandbox cannot bound the number of processes here. Run the judge as a user other than root."
    return None


def _prlimit_flags(resources: Mapping[str, tuple[int, int]]) -> list[str]:
    return [f"--{name}={soft}:{hard}" for name, (soft, hard) in resources.items()]


def _bubblewrap(job: Job, files: Mapping[str, int]) -> list[str]:
    flags = [_tool("bwrap"), "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    flags += ["--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "judge"]
    flags += ["--proc", "/proc", "--dev", "/dev", *_system_mounts()]
    # With room to spare, one endless file meets the bound on a file's size, which ends the program, before this one.
    size = job.limits.disk_mb * MEGABYTE + _PAGE + sum(len(content) + _PAGE for content in job.files.values())
    flags += ["--size", str(size), "--tmpfs", _FOLDER, "--chdir", _FOLDER]
    for path in job.mounts:
        flags += ["--ro-bind", path, path]
    for name, descriptor in files.items():
        flags += ["--perms", "0700", "--file", str(descriptor), f"{_FOLDER}/{name}"]
    for name, value in {**_ENVIRONMENT, "HOME": _FOLDER, **job.environment}.items():
        flags += ["--setenv", name, value]
    # Both are file systems in memory with no bound on their size.
    return [*flags, "--remount-ro", "/dev", "--remount-ro", "/"]


@cache
def _system_mounts() -> tuple[str, ...]:
    flags = []
    for path in filter(Path.exists, map(Path, _SYSTEM_FOLDERS)):
        kind, source = ("--symlink", path.readlink()) if path.is_symlink() else ("--ro-bind", path)
        flags += [kind, str(source), str(path)]
    return tuple(flags)


@cache
def _without_root() -> tuple[str, ...]:
    """A prefix that makes root into `nobody`, because the kernel exempts root from the bound on processes."""
    if os.getuid() != 0:
        return ()
    # The root of a rootless container may have no other id to take; outside, it is an ordinary user already.
    ranges = (map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines())
    if not any(first <= _NOBODY < first + count for first, _, count in ranges):
        return ()
    return (_tool("setpriv"), f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", "--")


def _tool(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path=SYSTEM_PATH)
    if path is None:
        raise UserError(f"The judge needs `{name}`, which is not installed. Install bubblewrap and util-linux.")
    return path


def stop_sandbox(bubblewrap: int) -> None:
    """Kill the sandbox's process 1. Bubblewrap then returns only when all the others are gone."""
    children = psutil.Process(bubblewrap).children()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    if not children:
        kill_group(bubblewrap)
