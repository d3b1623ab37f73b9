"""What a stored model remembers of the course that it was trained on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.data.splits import Assignment
from hf_okt.courses.problems import ProblemView
from hf_okt.courses.queries import Histories


@dataclass(frozen=True)
class TrainingRecord:
    """A pushed model has no `_local.json`. It then knows no students, and its tests by name and key alone."""

    reading: Mapping[str, Any]
    problems: Mapping[str, ProblemView]
    assignment: Assignment

    @classmethod
    def of(cls, config: Mapping[str, Any], local: LocalRecord) -> Self:
        test_cases = local.private.get("test_cases", {})
        problems = {}
        for name, known in config["problems"].items():
            tests = test_cases.get(name) or [test | {"input": None, "expected": None} for test in known["tests"]]
            problems[name] = ProblemView(name, known["statement"], known["language"], None, tests)
        return cls(config["reading"], problems, local.assignment)

    @property
    def students(self) -> list[str]:
        return list(self.assignment.splits) if self.assignment.unit == "student" else []

    def is_mostly_among(self, ids: Iterable[str]) -> bool:
        """Whether half of those trained on are here. One repeating student does not make a new term the old one."""
        trained_on = {name for name, split in self.assignment.splits.items() if split == "train"}
        return 2 * len(trained_on.intersection(ids)) >= len(trained_on)


def public_problems(problems: Mapping[str, ProblemView]) -> dict[str, dict[str, Any]]:
    """For `config.json`, which may be pushed. The tests' inputs and outputs may be secret."""
    return {
        name: {
            "statement": problem.statement,
            "language": problem.language,
            "tests": [{"name": test["name"], "key": test["key"]} for test in problem.test_cases],
        }
        for name, problem in sorted(problems.items())
    }


def local_record(histories: Histories, splits: Mapping[str, str]) -> LocalRecord:
    """For `_local.json`: who was in which split, given that of each submission, and the text of the tests."""
    pairs = {(histories.submissions[name].student, split) for name, split in splits.items()}
    students = dict(sorted(pairs))
    by_student = len(students) == len(pairs)
    assignment = Assignment("student", students) if by_student else Assignment("submission", dict(splits))
    test_cases = {name: problem.test_cases for name, problem in histories.problems.items()}
    return LocalRecord(assignment, private={"test_cases": test_cases})
