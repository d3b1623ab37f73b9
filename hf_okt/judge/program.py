"""Compile one program, and run it on each test."""

import dataclasses
import io
import re
import tarfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hf_okt.courses.course import TestCase
from hf_okt.judge.comparison import matches
from hf_okt.judge.harness import Harness
from hf_okt.judge.languages import RETURN_MARK, Language
from hf_okt.judge.process import Execution, Limits
from hf_okt.judge.sandbox import Job
from hf_okt.judge.verdicts import Judgement, Verdict

COMPILER_LIMITS = Limits(cpu_seconds=30, wall_seconds=120, memory_mb=2048, output_kb=65536, disk_mb=64, processes=64)
_MOST_FILES = 200
_MESSAGE_LENGTH = 2000

# The compiler can write to no folder of the host's either, so what it made comes back as an archive.
_THEN_PACK = ("sh", "-c", '"$@" >&2 && exec tar -c -f - .', "sh")


@dataclass(frozen=True)
class Bench:
    """All that is needed to judge the programs of one problem."""

    language: Language
    harness: Harness
    tests: Sequence[TestCase]
    execute: Callable[[Job], Execution]

    def judge(self, code: str, cancelled: Callable[[], bool]) -> Judgement:
        name = self.language.name_in(code)
        files = self.language.sources(code, self.harness.function, [test.input or "" for test in self.tests])
        if self.language.compile:
            compilation = self._execute([*_THEN_PACK, *self.language.compile], name, files, COMPILER_LIMITS)
            if compilation.status != 0 or compilation.exceeded:
                return self._refused(compilation.exceeded or compilation.stderr.decode(errors="replace"))
            files = _unpacked(compilation.stdout)
            if len(files) > _MOST_FILES:
                return self._refused(f"The compiler made over {_MOST_FILES} files.")
        verdicts = []
        for number, test in enumerate(self.tests):
            if cancelled():
                raise InterruptedError
            if self.harness.function:
                execution = self._execute([*self.language.run, str(number)], name, files, self.harness.limits)
            else:
                execution = self._execute(self.language.run, name, files, self.harness.limits, test.input or "")
            verdicts.append(self._verdict(execution, test.expected or ""))
        return Judgement(True, verdicts)

    def _refused(self, message: str) -> Judgement:
        return Judgement(False, [Verdict.COMPILE_ERROR] * len(self.tests), message[:_MESSAGE_LENGTH])

    def _execute(
        self, command: Sequence[str], name: str, files: Mapping[str, bytes], limits: Limits, stdin: str = ""
    ) -> Execution:
        words = [word.replace("{name}", name).replace("{memory_mb}", str(limits.memory_mb)) for word in command]
        limits = dataclasses.replace(limits, memory_mb=limits.memory_mb + self.language.reserved_mb)
        language = self.language
        return self.execute(
            Job(words, limits, files, stdin.encode(errors="replace"), language.environment, language.mounted_paths)
        )

    def _verdict(self, execution: Execution, expected: str) -> Verdict:
        if execution.exceeded:
            return execution.exceeded
        if execution.status != 0:
            sign, errors = self.language.out_of_memory, execution.stderr.decode(errors="replace")
            return Verdict.MEMORY_LIMIT if sign and re.search(sign, errors, re.MULTILINE) else Verdict.RUNTIME_ERROR
        answer = execution.stdout.decode(errors="surrogateescape")
        if self.harness.function:
            _, returned, answer = answer.rpartition(RETURN_MARK)
            if not returned:
                return Verdict.RUNTIME_ERROR
            answer = answer.removesuffix("\n")
        return Verdict.PASSED if matches(answer, expected, self.harness) else Verdict.WRONG_ANSWER


def _unpacked(archive: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as files:
        return {
            member.name.removeprefix("./"): file.read()
            for member in files
            if member.isfile() and not re.search(r"^/|(^|/)\.\./", member.name) and (file := files.extractfile(member))
        }
