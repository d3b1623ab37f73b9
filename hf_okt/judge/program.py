"""Compile one program, and run it on each test that the cache has no verdict for."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hf_okt.courses.course import TestCase
from hf_okt.judge import evidence
from hf_okt.judge.cache import Cache, key_of
from hf_okt.judge.comparison import matches
from hf_okt.judge.evidence import Witness
from hf_okt.judge.harness import Harness
from hf_okt.judge.languages import RETURN_MARK, Language
from hf_okt.judge.process import Execution, Limits
from hf_okt.judge.runner import Compilation, Runner
from hf_okt.judge.sandbox import Job
from hf_okt.judge.verdicts import Evidence, Judgement, Verdict

COMPILER_LIMITS = Limits(cpu_seconds=30, wall_seconds=120, memory_mb=2048, output_kb=65536, disk_mb=64, processes=64)
_MOST_FILES = 200
_MESSAGE_LENGTH = 2000
_NAME_IN_C = "okt_students_function"
"""What the driver for C renames the function to."""


@dataclass(frozen=True)
class Result:
    """Of one program on one test."""

    verdict: Verdict
    evidence: Evidence | None = None
    text: str = ""
    """The compiler's whole message; or, for a test that has no expected answer yet, the program's."""
    lasting: bool = True
    """False where the machine may be to blame, which the cache must not remember."""

    def stored(self) -> list[Any]:
        return [self.verdict, self.evidence and dataclasses.astuple(self.evidence), self.text]

    @classmethod
    def restored(cls, stored: list[Any]) -> "Result":
        verdict, parts, text = stored
        return cls(Verdict(verdict), parts and Evidence(*parts), text)


@dataclass(frozen=True)
class Bench:
    """All that is needed to judge the programs of one problem."""

    language: Language
    toolchain: bytes
    """Changes with the versions of the judge, the compiler and the libraries."""
    harness: Harness
    tests: Sequence[TestCase]

    def results(
        self, code: str, runner: Runner, cache: Cache, cancelled: Callable[[], bool]
    ) -> tuple[list[Result], int]:
        """A result for each test, and how many of them are not from the cache."""
        program = key_of(self._key, code)
        refusal_key = key_of(program, self._compiled_inputs_key)
        keys = [key_of(program, test) for test in self._test_keys]
        known = {key: Result.restored(stored) for key, stored in cache.get([refusal_key, *keys]).items()}
        if refusal_key in known:
            return [known[refusal_key]] * len(keys), 0
        results = {number: known[key] for number, key in enumerate(keys) if key in known}
        pending = [number for number in range(len(keys)) if number not in results]
        fresh: dict[bytes, Result] = {}
        try:
            for number, result in zip(pending, self._run(code, pending, runner), strict=False):
                if result.verdict is Verdict.COMPILE_ERROR:
                    fresh[refusal_key] = result
                    return [result] * len(keys), len(pending)
                results[number] = fresh[keys[number]] = result
                if cancelled():
                    raise InterruptedError
        finally:
            cache.put({key: result.stored() for key, result in fresh.items() if result.lasting})
        return [results[number] for number in range(len(keys))], len(pending)

    @cached_property
    def _key(self) -> bytes:
        return key_of(self.toolchain, self.language, self.harness)

    @cached_property
    def _test_keys(self) -> list[bytes]:
        return [key_of(test.input, test.expected) for test in self.tests]

    @cached_property
    def _compiled_inputs_key(self) -> bytes:
        """A function is compiled with the arguments of all its tests, so any of them can be why it is refused."""
        return key_of("refusal", [test.input for test in self.tests] if self.harness.function else None)

    def _run(self, code: str, numbers: Sequence[int], runner: Runner) -> Iterator[Result]:
        """A result for each of these tests, or a single one if the program does not compile."""
        language, harness = self.language, self.harness
        first_line = language.lines_before_code(harness.prelude) + 1
        witness = Witness(language, range(first_line, first_line + code.count("\n") + 1))
        source = language.joined(harness.prelude, code)
        name = language.name_in(source)
        files: Mapping[str, bytes] = language.sources(source, harness.function, [t.input or "" for t in self.tests])
        if language.compile:
            compilation = runner.compile(self._job(language.compile, name, files, COMPILER_LIMITS))
            if refusal := _refusal(compilation, witness, harness.function):
                yield refusal
                return
            files = compilation.files
        if harness.function:
            jobs = [self._job([*language.run, str(number)], name, files, harness.limits) for number in numbers]
        else:
            jobs = [self._job(language.run, name, files, harness.limits, self.tests[n].input or "") for n in numbers]
        for number, execution in zip(numbers, runner.run(jobs), strict=True):
            yield self._result(execution, self.tests[number].expected, witness)

    def _job(
        self, command: Sequence[str], name: str, files: Mapping[str, bytes], limits: Limits, stdin: str = ""
    ) -> Job:
        language = self.language
        words = [word.replace("{name}", name).replace("{memory_mb}", str(limits.memory_mb)) for word in command]
        limits = dataclasses.replace(limits, memory_mb=limits.memory_mb + language.reserved_mb)
        return Job(words, limits, files, stdin.encode(errors="replace"), language.environment, language.mounted_paths)

    def _result(self, execution: Execution, expected: str | None, witness: Witness) -> Result:
        harness = self.harness
        if exceeded := execution.exceeded or self._out_of_memory(execution):
            why = evidence.of_limit(exceeded, execution, harness.limits)
            return Result(exceeded, why, lasting=not execution.may_be_machines_fault)
        answer = execution.stdout.decode(errors="surrogateescape")
        if execution.status != 0 or (harness.function and RETURN_MARK not in answer):
            return Result(Verdict.RUNTIME_ERROR, witness.of_crash(execution))
        if harness.function:
            answer = answer.rpartition(RETURN_MARK)[2].removesuffix("\n")
        if expected is None:
            return Result(Verdict.PASSED, text=answer)
        if matches(answer, expected, harness):
            return Result(Verdict.PASSED)
        why = evidence.of_wrong_value(answer) if harness.function else evidence.of_wrong_output(answer, expected)
        return Result(Verdict.WRONG_ANSWER, why)

    def _out_of_memory(self, execution: Execution) -> Verdict | None:
        sign = self.language.out_of_memory
        if sign and execution.status != 0 and re.search(sign, execution.stderr.decode(errors="replace"), re.MULTILINE):
            return Verdict.MEMORY_LIMIT
        return None


def _refusal(compilation: Compilation, witness: Witness, function: str | None) -> Result | None:
    execution = compilation.execution
    if execution.exceeded:
        said = f"The compiler {evidence.of_limit(execution.exceeded, execution, COMPILER_LIMITS).message}."
    elif execution.status != 0:
        said = execution.stderr.decode(errors="replace").replace(_NAME_IN_C, function or _NAME_IN_C)
    elif len(compilation.files) > _MOST_FILES:
        said = f"The compiler made over {_MOST_FILES} files."
    else:
        return None
    message = evidence.shortened(said, _MESSAGE_LENGTH)
    return Result(Verdict.COMPILE_ERROR, witness.of_refusal(said), message, not execution.may_be_machines_fault)


def judgement_of(results: Sequence[Result]) -> Judgement:
    refusal = next((result for result in results if result.verdict is Verdict.COMPILE_ERROR), None)
    verdicts, why = [result.verdict for result in results], [result.evidence for result in results]
    return Judgement(refusal is None, verdicts, refusal.text if refusal else "", why)
