"""Each problem's tests, the likeliest to fail first."""

from dataclasses import dataclass

from hf_okt.courses.course import TestCase
from hf_okt.courses.history import known_mean
from hf_okt.courses.problems import TEST_TEXT_CHARACTERS
from hf_okt.okt.report.classroom import Cell, Classroom, Student

_STUDENTS_SHOWN = 10
_ALIKE = 0.05


@dataclass(frozen=True)
class TestForecast:
    __test__ = False  # Not for pytest to collect.

    case: TestCase
    expected: float | None
    """The mean chance of failing."""
    observed: float | None
    """The share of first tries that failed."""


@dataclass(frozen=True)
class ProblemPage:
    name: str
    statement: str
    coming: bool
    chance: float | None
    tried: int
    passed_at_once: float | None
    tests: list[TestForecast]
    struggling: list[Student]
    tried_later: bool
    """Whether what happened includes work from after the cutoff."""

    @property
    def tests_alike(self) -> bool:
        chances = [test.expected for test in self.tests if test.expected is not None]
        return len(chances) > 1 and max(chances) - min(chances) < _ALIKE


def problem_pages(classroom: Classroom) -> list[ProblemPage]:
    """The coming problems, then the others from the latest back."""
    return [_page(classroom, name) for name in [*classroom.coming, *reversed(classroom.past)]]


def _page(classroom: Classroom, name: str) -> ProblemPage:
    students = [student for student in classroom.by_risk if name in student.cells]
    cells = [student.cells[name] for student in students]
    tests = [
        TestForecast(
            case,
            known_mean([1 - cell.test_chances[case.name] for cell in cells if case.name in cell.test_chances]),
            known_mean([_failed(cell, position) for cell in cells]),
        )
        for position, case in enumerate(_cases(classroom, name))
    ]
    tests.sort(key=lambda test: -(test.observed or 0 if test.expected is None else test.expected))
    unsolved = [student for student in students if not student.cells[name].solved]
    chances = {s.name: chance for s in unsolved if (chance := s.cells[name].chance) is not None}
    differ = len({round(chance, 6) for chance in chances.values()}) > 1
    struggling = sorted((student for student in unsolved if student.name in chances), key=lambda s: chances[s.name])
    passes = [known_mean([s.score == 1 for s in cell.first_try if s.score is not None]) for cell in cells]
    return ProblemPage(
        name,
        classroom.forecast.histories.problems[name].statement,
        name in classroom.coming,
        classroom.mean_chance(name),
        sum(bool(cell.first_try) for cell in cells),
        known_mean(passes),
        tests,
        struggling[:_STUDENTS_SHOWN] if name in classroom.coming and differ else [],
        any(cell.later for cell in cells),
    )


def _cases(classroom: Classroom, name: str) -> list[TestCase]:
    if whole := classroom.forecast.catalogue.whole.get(name):
        return list(whole.tests)
    remembered = classroom.forecast.histories.problems[name].test_cases
    return [TestCase(test["name"], _beginning(test["input"]), _beginning(test["expected"])) for test in remembered]


def _beginning(text: str | None) -> str | None:
    return f"{text}\n[The model keeps no more of it.]" if text and len(text) == TEST_TEXT_CHARACTERS else text


def _failed(cell: Cell, test: int) -> float | None:
    outcomes = [submission.tests[test] for submission in cell.first_try if submission.tests]
    return known_mean([1 - outcome for outcome in outcomes if outcome is not None])
