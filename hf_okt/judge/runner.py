"""Compile and run in the plain way: every command starts from nothing."""

import dataclasses
import io
import re
import tarfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hf_okt.judge.languages import Language
from hf_okt.judge.process import Execution
from hf_okt.judge.sandbox import Job


@dataclass(frozen=True)
class Compilation:
    execution: Execution
    files: Mapping[str, bytes]
    """What the folder held afterwards."""

    @property
    def succeeded(self) -> bool:
        return self.execution.status == 0 and not self.execution.exceeded


class Runner:
    """A command that runs out of elapsed time, which a busy machine can cause, gets a second try."""

    def __init__(self, language: Language, execute: Callable[[Job], Execution]) -> None:
        self.language = language
        self.execute = execute

    def compile(self, job: Job) -> Compilation:
        return unpacked(self._patiently(packing(job)))

    def run(self, jobs: Sequence[Job]) -> Iterator[Execution]:
        """Run the tests of one program, in order."""
        return map(self._patiently, jobs)

    def close(self) -> None:
        """End whatever was kept running."""

    def _patiently(self, job: Job) -> Execution:
        execution = self.execute(job)
        return self.execute(job) if execution.stopped_by_clock else execution


def packing(job: Job) -> Job:
    """The compiler can write to no folder of the host's either, so what it made comes back as an archive."""
    return dataclasses.replace(job, command=["sh", "-c", '"$@" >&2 && exec tar -c -f - .', "sh", *job.command])


def unpacked(execution: Execution) -> Compilation:
    failed = Compilation(execution, {})
    if not failed.succeeded:
        return failed
    with tarfile.open(fileobj=io.BytesIO(execution.stdout), mode="r:") as archive:
        files = {
            member.name.removeprefix("./"): file.read()
            for member in archive
            if member.isfile()
            and not re.search(r"^/|(^|/)\.\./", member.name)
            and (file := archive.extractfile(member))
        }
    return Compilation(execution, files)
