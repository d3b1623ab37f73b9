"""Choose, for each command, the quickest way that is as safe as a new sandbox."""

import dataclasses
from collections.abc import Iterator, Sequence

from hf_okt.judge.languages import Language
from hf_okt.judge.process import Execution
from hf_okt.judge.runner import Compilation, Runner, packing, unpacked
from hf_okt.judge.sandbox import Job, run_in_sandbox
from hf_okt.judge.warm.class_files import is_self_contained
from hf_okt.judge.warm.forking import PYTHON, Forker
from hf_okt.judge.warm.java import JavaCompiler

_SAME_FOR_ALL, _PRECOMPILED = "allocation.c", "allocation.o"
# With these the linker reads fewer files, and makes the same program.
_QUICKER_LINKING = ("-static-libgcc", "-fno-use-linker-plugin")


class WarmRunner(Runner):
    """For one thread, since its sandboxes take one job at a time."""

    def __init__(self, language: Language) -> None:
        super().__init__(language, run_in_sandbox)
        self._compiler = language.built_in_compiler
        self._forker = Forker(language)
        self._java = JavaCompiler(language)
        self._precompiled: bytes | None = None

    def compile(self, job: Job) -> Compilation:
        compilation = None
        if self._compiler == "javac":
            compilation = self._java.compile(job.command, job.files)
        elif self._compiler == PYTHON:
            checked = self._forker.run_program(job, is_python=True)
            compilation = Compilation(checked, job.files) if checked else None
        elif self._compiler in ("gcc", "g++"):
            packed = self._forker.run_compiler(packing(self._with_precompiled(job)))
            compilation = unpacked(packed) if packed else None
        return compilation if compilation and not compilation.execution.exceeded else super().compile(job)

    def run(self, jobs: Sequence[Job]) -> Iterator[Execution]:
        if self._compiler == "javac":
            yield from self._run_java(jobs)
            return
        for number, job in enumerate(jobs):
            execution = self._forker.run_program(job, is_python=self._compiler == PYTHON)
            if execution is None:  # The program's other tests would most likely do the same.
                yield from super().run(jobs[number:])
                return
            yield self.execute(job) if execution.stopped_by_clock else execution

    def close(self) -> None:
        self._forker.close()
        self._java.close()

    def _run_java(self, jobs: Sequence[Job]) -> Iterator[Execution]:
        if is_self_contained(jobs[0].files):
            while jobs and (ended := self._java.run_series(self.language, jobs)):
                yield from ended
                interrupted, jobs = jobs[len(ended) : len(ended) + 1], jobs[len(ended) + 1 :]
                yield from super().run(interrupted)
        yield from super().run(jobs)

    def _with_precompiled(self, job: Job) -> Job:
        """The judge's own C file takes a third of the compiler's time, so it is compiled once."""
        if _SAME_FOR_ALL not in job.files:
            return job
        if self._precompiled is None:
            alone = {_SAME_FOR_ALL: job.files[_SAME_FOR_ALL]}
            made = super().compile(dataclasses.replace(job, command=["gcc", "-c", _SAME_FOR_ALL], files=alone)).files
            self._precompiled = made.get(_PRECOMPILED, b"")
        if not self._precompiled:
            return job
        command = [_PRECOMPILED if word == _SAME_FOR_ALL else word for word in job.command]
        return dataclasses.replace(
            job, command=[*command, *_QUICKER_LINKING], files={**job.files, _PRECOMPILED: self._precompiled}
        )
