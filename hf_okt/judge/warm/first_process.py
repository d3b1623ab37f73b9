"""Process 1 of a sandbox that stays open: it forks a child for each job, and empties the sandbox after it.

It runs under the system's Python, 3.9 or later, and imports nothing of the package. Its standard input is a socket.
A job arrives as four open files, which only the child reads, so no program inherits anything of an earlier one.
"""

import ctypes
import gc
import marshal
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

# From linux/prctl.h and linux/seccomp.h.
_SET_DUMPABLE, _SET_SECCOMP, _FILTER_MODE = 4, 22, 2
_OFTEN_IMPORTED = ("bisect", "collections", "functools", "heapq", "itertools", "math", "re", "string", "typing")


class _Filter(ctypes.Structure):
    _fields_ = (("instructions", ctypes.c_ushort), ("program", ctypes.c_char_p))


def serve(channel: socket.socket) -> dict[str, Any]:
    """Returns only in a child whose job is a Python program."""
    libc = ctypes.CDLL(None)
    libc.prctl.argtypes = (ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong)
    # Process 1 gets only the signals that it handles, and nobody may look into a process that is not dumpable.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if os.getpid() != 1 or libc.prctl(_SET_DUMPABLE, 0, None, 0, 0):
        sys.exit("This must be the first process of a sandbox.")
    gc.freeze()
    channel.send(b"\0")
    while files := socket.recv_fds(channel, 1, 4)[1]:
        if (child := os.fork()) == 0:
            try:
                channel.close()
                return _start(files, libc)
            except Exception:
                os._exit(128 + signal.SIGSYS)  # As after a forbidden call: the job gets its own sandbox.
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _empty_sandbox()
        channel.send(bytes([code if code >= 0 else 128 - code]))
        for file in files:  # The judge wakes when the pipes close, and must then find the status.
            os.close(file)
    sys.exit()


def _start(files: list[int], libc: ctypes.CDLL) -> dict[str, Any]:
    job = marshal.loads(os.read(files[3], os.fstat(files[3]).st_size))
    for name, content in job.pop("files").items():
        file = os.open(name, os.O_WRONLY | os.O_CREAT, 0o700)
        if os.write(file, content) != len(content):
            raise OSError("The disk is full.")
        os.close(file)
    for stream in range(3):
        os.dup2(files[stream], stream)
    os.closerange(3, 256)
    libc.prctl(_SET_DUMPABLE, 1, None, 0, 0)
    for name, bounds in job["resources"].items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), bounds)
    if job["filter"]:
        program = _Filter(len(job["filter"]) // 8, job["filter"])
        if libc.prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(program), 0, 0):
            raise OSError("The filter was refused.")
    if not job["is_python"]:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execvp(job["command"][0], job["command"])
    return job


def _empty_sandbox() -> None:
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    for name in os.listdir():  # noqa: PTH208
        os.unlink(name)  # noqa: PTH108


def run_python(command: list[str], precompiled: dict[bytes, CodeType]) -> None:
    """Do as `python3 OPTIONS -c CODE` or `python3 OPTIONS SCRIPT ARGUMENTS` would."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    folder = os.getcwd()  # noqa: PTH109
    sys.path.insert(0, folder)
    own_frames = 2 if sys.version_info >= (3, 12) else 3  # Earlier releases count `exec` too.
    sys.setrecursionlimit(sys.getrecursionlimit() + own_frames)
    vars(main)["__builtins__"] = sys.modules["builtins"]
    if "-c" in command:
        exec(command[-1], vars(main))
        os._exit(0)  # This is the check of the syntax, which leaves nothing to flush or finalise.
    sys.argv = [word for word in command[1:] if not word.startswith("-")]
    main.__file__ = f"{folder}/{sys.argv[0]}"
    with open(main.__file__, "rb") as script:  # noqa: PTH123
        source = script.read()
    exec(precompiled.get(source) or compile(source, main.__file__, "exec"), vars(main))


def _prepare_python() -> dict[bytes, CodeType]:
    """Do once what every Python program would. Gives the code of the judge's driver, which is the first argument."""
    sys.path.pop(0)
    for name in _OFTEN_IMPORTED:
        __import__(name)
    # A stream remembers what kind of file it was made for, so these are made for a file and for pipes.
    for number, file in enumerate([os.open(sys.executable, os.O_RDONLY), os.pipe()[1], os.pipe()[1]]):
        os.dup2(file, number)
    sys.stdin = sys.__stdin__ = _stream(0, "r", sys.stdin.errors)  # type: ignore[misc]
    sys.stdout = sys.__stdout__ = _stream(1, "w", sys.stdout.errors)  # type: ignore[misc]
    sys.stderr = sys.__stderr__ = _stream(2, "w", sys.stderr.errors)  # type: ignore[misc]
    return {sys.argv[1].encode(): compile(sys.argv[1], "call.py", "exec")}


def _stream(number: int, mode: str, errors: Any) -> Any:
    by_line = 1 if number == 2 else -1
    return open(number, mode, by_line, "utf-8", errors, newline="\n", closefd=False)


if __name__ == "__main__":
    judge = socket.socket(fileno=os.dup(0))
    precompiled = _prepare_python()
    run_python(serve(judge)["command"], precompiled)
