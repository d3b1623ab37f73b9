"""Turn what the pipeline is given, histories and problems, into the rows that a collator reads."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import Wanted, parse_mapping
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.formats.tables import SUBMISSION_NAMES, course_from_frames
from hf_okt.courses.history import Histories
from hf_okt.courses.privacy.comments import without_comments
from hf_okt.okt.data.rows import describe, key_of, to_rows
from hf_okt.okt.model.configuration import OKTConfig

logger = logging.getLogger(__name__)

GivenProblem = str | Mapping[str, Any]
GivenHistory: TypeAlias = Sequence[Mapping[str, Any]] | pd.DataFrame
_HISTORY_FIELDS = (
    "code",
    "time",
    "row_order",
    "order_scope",
    "score",
    "max_score",
    "tests",
    "embedding",
    "error",
    "message",
)


class Requests:
    """Each request is a student of its own, whose history is read as the model's course was."""

    def __init__(self, config: OKTConfig, test_cases: Mapping[str, list[dict[str, Any]]]) -> None:
        self.config, self._test_cases = config, test_cases
        self._wanted = Wanted(SUBMISSION_NAMES, (), parse_mapping(config.reading.get("columns")))
        languages = {problem["language"] for problem in config.problems.values()}
        self._reading = ReadingArguments(
            language=languages.pop() if len(languages) == 1 else None,
            max_score=config.reading.get("max_score"),
            date_format=config.reading.get("date_format"),
        )
        self._problems: dict[str, dict[str, Any]] = {}
        self._tables: list[pd.DataFrame] = []

    def add(self, history: GivenHistory | None, problem: GivenProblem) -> str:
        """Return the id of the submission to come."""
        student = f"request {len(self._tables)}"
        name, _ = self._identify(problem)
        past = self._past(history, student)
        # Where order holds only within a scope, the student goes on in the scope that has this problem.
        scopes = [scope for table in past for scope in table["order_scope"][table["problem"] == name]]
        upcoming = {"submission": student, "student": student, "problem": name, "time": float("inf")}
        following = pd.DataFrame([upcoming | {"order_scope": scopes[-1] if scopes else None}])
        self._tables.append(pd.concat([*past, Course("history", "tables", following, {}).submissions]))
        return student

    def histories(self) -> Histories:
        table = pd.concat(self._tables)
        if self.config.reading.get("strip_comments"):
            languages = [self._problems[name]["language"] for name in table["problem"]]
            pairs = zip(table["code"], languages, strict=True)
            programs = [code and without_comments(code, language) for code, language in pairs]
            table = table.assign(code=pd.Series(programs, table.index, object))
        rows = to_rows(table, self._problems, self.config.label_type, self.config.max_history)
        return Histories({"test": rows}, self.config.label_type)

    def _past(self, history: GivenHistory | None, student: str) -> list[pd.DataFrame]:
        given = history.to_dict("records") if isinstance(history, pd.DataFrame) else list(history or ())
        items = [self._under_our_names(item) if isinstance(item, Mapping) else {} for item in given]
        if not all("problem" in item for item in items):
            raise UserError('Each item of a history is a dict with a "problem", and usually "code" and "tests".')
        if len(students := {str(item["student"]) for item in items if "student" in item}) > 1:
            raise UserError(f"A history is one student's, and this one has {listing(sorted(students))}.")
        if not items:
            return []
        rows = [self._row(item) | {"student": student} for item in items]
        problems = [
            {
                "problem": name,
                "statement": self._problems[name]["statement"],
                "tests": [{"name": test["name"]} for test in self._problems[name]["test_cases"]] or None,
            }
            for name in {row["problem"] for row in rows}
        ]
        tables = pd.DataFrame(rows, dtype=object), pd.DataFrame(problems, dtype=object)
        course = course_from_frames(*tables, self._reading, "history")
        for warning in course.warnings:
            logger.warning(warning)
        for name, read in course.problems.items():  # Outcomes may name the tests of a problem that lists none.
            if not self._problems[name]["test_cases"]:
                self._problems[name]["test_cases"] = describe(read)["test_cases"]
        first_only = self.config.reading.get("attempts") == "first"
        return [course.submissions.drop_duplicates("problem") if first_only else course.submissions]

    def _under_our_names(self, item: Mapping[str, Any]) -> dict[str, Any]:
        values = list(item.values())
        named = {ours: values[positions[0]] for ours, positions in self._wanted.match(list(item)).items()}
        # The scores in the rows of `load_dataset` are shares already.
        return named | {"max_score": 1} if "max_history" in item else named

    def _row(self, item: Mapping[str, Any]) -> dict[str, Any]:
        problem = item["problem"]
        if not isinstance(problem, Mapping) and str(problem) not in self.config.problems and "statement" in item:
            problem = {"statement": item["statement"], "tests": item.get("test_cases")}
        name, tests = self._identify(problem)
        row = {"code": None} | {field: item[field] for field in _HISTORY_FIELDS if field in item} | {"problem": name}
        # A list follows the order of the tests as this item gave them, which another may have given otherwise.
        outcomes = _as_list(row.get("tests"))
        return (
            row | {"tests": dict(zip(tests, outcomes, strict=True))} if tests and len(outcomes) == len(tests) else row
        )

    def _identify(self, problem: GivenProblem) -> tuple[str, list[str]]:
        """Register a problem. Return its id, and its tests' names in the order given."""
        if isinstance(problem, Mapping):
            described = self._describe_new(problem)
            keys = sorted(test["key"] for test in described["test_cases"])
            same = [
                name
                for name, known in self.config.problems.items()
                if known["statement"] == described["statement"]
                and (not keys or keys == sorted(test["key"] for test in known["tests"]))
            ]
            if same and not keys:
                return self._identify(same[0])
            name = same[0] if same else f"new-{key_of(described['statement'], keys)}"
        else:
            name = str(problem)
            described = self._describe_known(name)
        self._problems.setdefault(name, described)
        return name, [test["name"] for test in described["test_cases"]]

    def _describe_known(self, name: str) -> dict[str, Any]:
        if name not in self.config.problems:
            raise UserError(
                f"The model does not know the problem {name!r}; it knows {listing(self.config.problems)}. "
                'Give a new one as {"statement": ..., "tests": ...}.'
            )
        if name not in self._test_cases and self.config.outcomes == "text" and name not in self._problems:
            logger.warning("This model reads tests, and those of %r did not come with it. Give them in full.", name)
        known = self.config.problems[name]
        hidden = [test | {"input": None, "expected": None} for test in known["tests"]]
        return known | {"starter": None, "test_cases": self._test_cases.get(name, hidden)}

    def _describe_new(self, problem: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(problem.get("statement"), str) or not problem["statement"].strip():
            raise UserError('A problem that is not given by its id needs a "statement".')
        row = {name: problem[name] for name in ("statement", "tests", "language") if name in problem}
        placeholder = pd.DataFrame([{"student": "s", "problem": "p", "code": ""}])
        course = course_from_frames(placeholder, pd.DataFrame([row | {"problem": "p"}]), self._reading, "the request")
        return describe(course.problems["p"])


def _as_list(cell: Any) -> list[Any]:
    """The outcomes, if the cell lists them by position. Whatever else it holds is for the reader to judge."""
    try:
        outcomes = cells.structure(cell.tolist() if hasattr(cell, "tolist") else cell)
    except cells.CellError:
        return []
    return outcomes if isinstance(outcomes, list) else []
