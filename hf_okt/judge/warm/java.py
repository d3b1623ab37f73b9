"""A Java compiler that stays running, and a program's tests in one JVM."""

import dataclasses
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from hf_okt.judge.languages import Language
from hf_okt.judge.process import Execution
from hf_okt.judge.runner import Compilation
from hf_okt.judge.sandbox import Job, run_in_sandbox
from hf_okt.judge.warm.resident import LIFELONG_LIMITS, Resident

_COMPILER, _SERIES = "OktCompiler.java", "OktSeries.java"
_COMPILED, _REFUSED = 0, 1


class JavaCompiler(Resident):
    def __init__(self, language: Language) -> None:
        flags = [word.removeprefix("-J") for word in language.compile if word.startswith("-J")]
        command = ["java", *flags, _COMPILER]
        files = _own_file(_COMPILER)
        super().__init__(Job(command, LIFELONG_LIMITS, files, b"", language.environment, language.mounted_paths))

    def compile(self, command: Sequence[str], files: Mapping[str, bytes]) -> Compilation | None:
        """Do as the `javac` command would. None where that must be run after all."""
        if not (channel := self.channel()):
            return None
        arguments = "\n".join(word for word in command[1:] if not word.startswith("-J"))
        contents = [_framed(name.encode(), content) for name, content in files.items()]
        with suppress(OSError, EOFError), channel.makefile("rb") as answer:
            channel.sendall(b"".join([_framed(arguments.encode()), _number(len(files)), *contents]))
            status, messages = _read_number(answer), _read_frame(answer)
            made = {_read_frame(answer).decode(): _read_frame(answer) for _ in range(_read_number(answer))}
            if status in (_COMPILED, _REFUSED):
                return Compilation(Execution(status, b"", messages), made)
        self.close()
        return None

    def run_series(self, language: Language, jobs: Sequence[Job]) -> list[Execution]:
        """Run jobs in one new JVM and sandbox, under the limits of a single one. Gives those that ended within them."""
        if not self._series_class:
            return []
        first, length = jobs[0], len(language.run)
        tests = [_framed("".join(job.command[length:]).encode(), job.stdin) for job in jobs]
        series = dataclasses.replace(
            first,
            command=[*first.command[: length - 1], "OktSeries"],
            files={**first.files, **self._series_class},
            stdin=b"".join([_number(len(jobs)), *tests]),
        )
        answer = io.BytesIO(run_in_sandbox(series).stdout[: first.limits.output_kb * 1024])
        executions = []
        with suppress(EOFError):
            for _ in jobs:
                status = _read_number(answer)
                if status not in (0, 1):  # The JVM itself has written something.
                    break
                executions.append(Execution(status, _read_frame(answer), _read_frame(answer)))
        return executions

    @cached_property
    def _series_class(self) -> dict[str, bytes]:
        compilation = self.compile(["javac", "-d", ".", _SERIES], _own_file(_SERIES))
        return {name: made for name, made in compilation.files.items() if name != _SERIES} if compilation else {}


def _own_file(name: str) -> dict[str, bytes]:
    return {name: Path(__file__).with_name(name).read_bytes()}


def _number(number: int) -> bytes:
    return number.to_bytes(4)


def _framed(*contents: bytes) -> bytes:
    return b"".join(_number(len(content)) + content for content in contents)


def _read_number(stream: BinaryIO) -> int:
    return int.from_bytes(_read(stream, 4))


def _read_frame(stream: BinaryIO) -> bytes:
    return _read(stream, _read_number(stream))


def _read(stream: BinaryIO, size: int) -> bytes:
    if len(content := stream.read(size)) < size:
        raise EOFError
    return content
