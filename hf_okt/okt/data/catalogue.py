"""The problems that a forecast is about: known ones by id or pattern, and new ones from a file."""

import dataclasses
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import decode
from hf_okt.core.tables.sheet import check_size
from hf_okt.core.tables.table import read_table
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, Problem
from hf_okt.courses.reader_parts.problems import PROBLEM_NAMES, read_problems
from hf_okt.okt.data.rows import describe
from hf_okt.okt.model.configuration import OKTConfig

_STATEMENT_SUFFIXES = (".md", ".txt")


class Catalogue:
    """Every problem of the data and of the model, described as rows describe them.

    The data's version wins, except where it has only a problem's id or a test's name.
    """

    def __init__(self, course: Course, config: OKTConfig, test_cases: Mapping[str, list[dict[str, Any]]]) -> None:
        self._submitted = set(course.submissions["problem"])
        self.whole = dict(course.problems)
        """The problems whose tests are at hand uncut."""
        self.described = {name: _remembered(known, test_cases.get(name)) for name, known in config.problems.items()}
        self.recalled: list[str] = []
        for name, problem in course.problems.items():
            given = describe(problem)
            self.described[name] = _completed(problem, self.described[name]) if name in self.described else given
            if _content(self.described[name]) != _content(given):
                self.recalled.append(name)
                del self.whole[name]

    def find(self, given: Sequence[str], reading: ReadingArguments) -> list[str]:
        """The ids that `--problem` stands for, in the order given. A file's problems join the catalogue."""
        found = []
        for name in given:
            if name in self.described:
                found.append(name)
            elif Path(name).expanduser().is_file():
                found += [self._add(problem, name) for problem in self._read(Path(name).expanduser(), reading)]
            elif matches := sorted(known for known in self.described if fnmatchcase(known, name)):
                found += matches
            else:
                raise UserError(
                    f"--problem {name} is neither a file nor a problem of the data or the model, which have "
                    f"{listing(sorted(self.described), 10)}. Check the id, or describe the new problem in a file."
                )
        return list(dict.fromkeys(found))

    def _read(self, path: Path, reading: ReadingArguments) -> list[Problem]:
        languages = {described["language"] for described in self.described.values()} - {None}
        language = reading.language or (languages.pop() if len(languages) == 1 else None)
        if path.suffix.lower() in _STATEMENT_SUFFIXES:
            check_size(path.stat().st_size, str(path))
            text = decode(path.read_bytes(), reading.encoding, str(path))
            problems = [Problem(path.stem, text.removeprefix("\ufeff").replace("\r\n", "\n").strip(), language)]
            if not problems[0].statement:
                raise UserError(f"--problem {path} is empty. Write the problem's statement in it.")
            return problems
        table = read_table(path, PROBLEM_NAMES, ["statement"], mapping=reading.columns, encoding=reading.encoding)
        if len(table) == 1 and table.text("problem") == [None]:
            named = table.frame.assign(problem=path.stem)
            table = dataclasses.replace(table, frame=named, found=table.found | {"problem": "problem"})
        for column in ("problem", "statement"):
            if None in (values := table.text(column)):
                raise table.error(values.index(None), column, "it is empty. Give each problem an id and a statement.")
        problems_by_id = read_problems([table], language)
        return [problems_by_id[str(name)] for name in dict.fromkeys(table.text("problem"))]

    def _add(self, problem: Problem, source: str) -> str:
        described = describe(problem)
        if problem.id not in self._submitted:
            self.whole[problem.id], self.described[problem.id] = problem, described
        elif _content(described) != _content(self.described[problem.id]):
            raise UserError(
                f"--problem {source}: students have submitted to another version of {problem.id!r}. "
                "Give the new version its own id."
            )
        return problem.id


def _remembered(known: Mapping[str, Any], test_cases: list[dict[str, Any]] | None) -> dict[str, Any]:
    """A model from elsewhere knows its tests by name and key alone."""
    tests = test_cases or [test | {"input": None, "expected": None} for test in known["tests"]]
    return {"statement": known["statement"], "language": known["language"], "starter": None, "test_cases": tests}


def _completed(problem: Problem, remembered: Mapping[str, Any]) -> dict[str, Any]:
    if problem.statement not in (problem.id, remembered["statement"]):
        return describe(problem)
    language = problem.language or remembered["language"]
    given = describe(dataclasses.replace(problem, statement=remembered["statement"], language=language))
    known = {test["name"]: test for test in remembered["test_cases"]}
    tests = [
        known.get(test["name"], test) if test["input"] is None and test["expected"] is None else test
        for test in given["test_cases"]
    ]
    return given | {"test_cases": tests or remembered["test_cases"]}


def _content(described: Mapping[str, Any]) -> tuple[str, set[int]]:
    return described["statement"], {test["key"] for test in described["test_cases"]}
