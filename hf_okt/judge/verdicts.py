"""What the judge says of a program."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    PASSED = "passed"
    WRONG_ANSWER = "wrong_answer"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"


@dataclass(frozen=True)
class Judgement:
    """One verdict per test, in the order of the problem's tests."""

    compiled: bool
    verdicts: list[Verdict]
    message: str = ""
    """What the compiler said of a program that it refused."""

    @property
    def outcomes(self) -> list[int]:
        return [int(verdict is Verdict.PASSED) for verdict in self.verdicts]
