"""Run jobs as forks of one process, in a sandbox that stays open."""

import marshal
import os
import select
import socket
from contextlib import ExitStack
from pathlib import Path

from hf_okt.judge.languages import Language
from hf_okt.judge.process import Execution, nameless_file, watch
from hf_okt.judge.sandbox import Job, sandbox_resources
from hf_okt.judge.warm.resident import LIFELONG_LIMITS, Resident
from hf_okt.judge.warm.system_calls import traceless_filter

PYTHON = "python3"


class Forker(Resident):
    """Each method gives None where the job needs a sandbox of its own."""

    def __init__(self, language: Language) -> None:
        driver = language.sources("", "", []).get("call.py", b"") if language.built_in_compiler == PYTHON else b""
        source = Path(__file__).with_name("first_process.py").read_text(encoding="utf-8")
        command = [PYTHON, "-B", "-c", source, driver.decode()]
        super().__init__(Job(command, LIFELONG_LIMITS, environment=language.environment, mounts=language.mounted_paths))

    def run_program(self, job: Job, is_python: bool) -> Execution | None:
        """Run a student's code, which must keep to the system calls that leave no trace."""
        system_calls = traceless_filter()
        return self._run(job, system_calls, is_python) if system_calls else None

    def run_compiler(self, job: Job) -> Execution | None:
        """Run a command that executes nothing of a student's."""
        return self._run(job, None, is_python=False)

    def _run(self, job: Job, system_calls: bytes | None, is_python: bool) -> Execution | None:
        if not (channel := self.channel()):
            return None
        request = {
            "command": list(job.command),
            "files": dict(job.files),
            "resources": sandbox_resources(job.limits),
            "filter": system_calls,
            "is_python": is_python,
        }
        try:
            execution = _exchange(channel, marshal.dumps(request, 2), job)  # Every Python reads version 2.
        except OSError:
            execution = None
        if execution is None or execution.stopped_for:
            self.close()
        return None if execution is None or execution.signal_name == "SIGSYS" else execution


def _exchange(channel: socket.socket, request: bytes, job: Job) -> Execution | None:
    with ExitStack() as ours:
        with ExitStack() as theirs:
            stdin, order = (theirs.enter_context(nameless_file(content)).fileno() for content in (job.stdin, request))
            stdout, stderr = os.pipe(), os.pipe()
            for reading_end, writing_end in (stdout, stderr):
                ours.callback(os.close, reading_end)
                theirs.callback(os.close, writing_end)
            socket.send_fds(channel, [b"\0"], [stdin, stdout[1], stderr[1], order])
        answers = select.poll()
        answers.register(channel, select.POLLIN)
        output, errors, stopped_for = watch(stdout[0], stderr[0], lambda: bool(answers.poll(0)), job.limits)
    if stopped_for:
        return Execution(1, output, errors, stopped_for)
    status = channel.recv(1)
    return Execution(status[0], output, errors) if status else None
