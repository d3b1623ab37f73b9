"""What a grader reports of one submission, and the JSON in which Gradescope's and PrairieLearn's graders do so."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.courses.reader_parts.failures import RUNTIME, TIMEOUT, error_in

# What unittest and PrairieLearn's Python grader list as a test when the program cannot even be imported.
_CRASH = re.compile(
    r".*\(unittest\.loader\.(_FailedTest|ModuleImportFailure)\b.*|(setUpClass|setUpModule) \(.*\)|"
    r"Your code raised an Exception"
)


class LoggedTest(NamedTuple):
    """One test of a result. `name` is empty where tests have only positions."""

    name: str
    outcome: int | None
    points: float | None = None
    full: float | None = None


class Result(NamedTuple):
    tests: Sequence[LoggedTest] = ()
    points: float | None = None
    """The total. An autograder may state one that is not the sum over the tests."""
    error: str | None = None
    message: str | None = None
    crashed: bool = False
    """Whether the program stopped the grader, so that it passed none of the tests that are not listed."""

    @property
    def test_points(self) -> float:
        return sum(test.points or 0 for test in self.tests)

    @property
    def full_points(self) -> float:
        return sum(test.full or 0 for test in self.tests)


def read_result(report: object, points_key: str, full_key: str) -> Result:
    """A test passes if its `status` says so, else if it has all its points. One with neither was not run."""
    report = as_object(report)
    tests, crashes, complaints = [], [], []
    names: Counter[str] = Counter()
    for position, test in enumerate(map(as_object, as_list(report.get("tests"))), 1):
        name = cells.text(test.get("name") or test.get("number") or "") or str(position)
        points, full = (cells.number(test.get(key), {"."}) for key in (points_key, full_key))
        outcome = cells.verdict(test.get("status"))
        if outcome is None and points is not None and full:
            outcome = int(points >= full or math.isclose(points, full))
        if _CRASH.fullmatch(name):
            crashes.append(said_in(test))
            continue
        names[name] += 1
        tests.append(LoggedTest(name if names[name] == 1 else f"{name} ({names[name]})", outcome, points, full))
        if outcome == 0:
            complaints.append(said_in(test))
    result = Result(tests, cells.number(report.get("score"), {"."}))
    if result.points is None and (result.test_points or result.full_points or crashes):
        result = result._replace(points=result.test_points)
    if crashes:
        return result._replace(error=error_in(crashes[0]) or RUNTIME, message=crashes[0], crashed=True)
    if not tests and not result.points:
        error = error_in(message := said_in(report))
        return result._replace(error=error, message=message, crashed=error == TIMEOUT)
    return result._replace(**first_failure(complaints))


def first_failure(messages: Sequence[str | None]) -> dict[str, Any]:
    """The `error` and `message` of the first failed test that crashed, else of the first that says anything."""
    said = list(filter(None, messages))
    crash = next(((error, message) for message in said if (error := error_in(message))), None)
    error, message = crash or (None, next(iter(said), None))
    return {"error": error, "message": message}


def said_in(report: dict[str, Any]) -> str | None:
    parts = [report.get("message"), report.get("output")]
    faults = report.get("format_errors")
    parts += faults if isinstance(faults, list) else [faults]
    return "\n".join(part for part in parts if isinstance(part, str) and part.strip()) or None


def as_object(value: object) -> dict[str, Any]:
    if cells.is_absent(value):
        return {}
    if not isinstance(value, dict):
        raise CellError(f"{shown(value)} stands where an object belongs. Export it again.")
    return value


def as_list(value: object) -> list[Any]:
    if cells.is_absent(value):
        return []
    if not isinstance(value, list):
        raise CellError(f"{shown(value)} stands where a list belongs. Export it again.")
    return value
