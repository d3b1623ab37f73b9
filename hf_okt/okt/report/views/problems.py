"""Each problem's page: its mistakes, and its tests, the likeliest to fail first."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from hf_okt.classroom.mistakes import ProblemMistakes, Prone, prone_students
from hf_okt.core.report.listings import EditedLine, changes
from hf_okt.courses.course import Problem, TestCase
from hf_okt.courses.history import Submission, known_mean
from hf_okt.okt.report.findings import Findings
from hf_okt.okt.report.forecasts import Forecast, Forecasts
from hf_okt.okt.report.views.mistakes import ShownMistake, what_went_wrong

MOST_GROUPS = 600
"""So many groups are shown with their programs in the whole file, and at most `_MOST_GROUPS_EACH` for a problem."""
_MOST_GROUPS_EACH = 12
_MOST_UNGROUPED = 3
_STUDENTS_SHOWN = 10
_ALIKE = 0.05


class TestResult(NamedTuple):
    case: TestCase
    expected: float | None
    """The mean chance of failing."""
    observed: float | None
    """The share of first tries that failed."""


class Ungrouped(NamedTuple):
    student: str
    message: str | None
    lines: list[EditedLine]


@dataclass(frozen=True)
class ProblemPage:
    problem: Problem
    coming: bool
    is_unseen: bool
    chance: float | None
    tried: int
    solved: int
    passed_at_once: float | None
    tests: list[TestResult]
    struggling: list[tuple[str, float]]
    found: ProblemMistakes | None
    mistakes: list[ShownMistake]
    """The largest groups of `found`."""
    ungrouped: list[Ungrouped]
    earlier: list[tuple[ShownMistake, list[Prone]]]
    """Other terms' largest groups, each with who is likeliest to fall into it."""

    @property
    def tests_alike(self) -> bool:
        chances = [test.expected for test in self.tests if test.expected is not None]
        return len(chances) > 1 and max(chances) - min(chances) < _ALIKE


def problem_pages(findings: Findings, forecasts: Forecasts) -> list[ProblemPage]:
    """In the order of the course."""
    coming = findings.data.coming
    names = [*(name for name in findings.so_far.order if name not in coming), *coming]
    attempts: dict[str, dict[str, list[Submission]]] = defaultdict(dict)
    for student, own in findings.attempts.items():
        for problem, submissions in own.items():
            attempts[problem][student] = submissions
    upcoming: dict[str, dict[str, Forecast]] = defaultdict(dict)
    for (student, problem), forecast in forecasts.upcoming.items():
        upcoming[problem][student] = forecast
    room = min(_MOST_GROUPS_EACH, max(1, MOST_GROUPS // len(names)))
    return [_page(findings, name, attempts[name], upcoming[name], forecasts, room) for name in names]


def _page(
    findings: Findings,
    name: str,
    attempts: dict[str, list[Submission]],
    upcoming: dict[str, Forecast],
    forecasts: Forecasts,
    room: int,
) -> ProblemPage:
    problem, found = findings.data.problems[name], findings.mistakes.get(name)
    solvers = {student for student, own in attempts.items() if any(each.score == 1 for each in own)}
    first_tries = [[each for each in own if each.time == own[0].time] for own in attempts.values()]
    ahead = {student: forecast for student, forecast in upcoming.items() if student not in solvers}
    chances = sorted(((student, forecast.chance) for student, forecast in ahead.items()), key=lambda pair: pair[1])
    differ = forecasts.know_students and len({round(chance, 6) for _, chance in chances}) > 1
    earlier = findings.earlier_mistakes[name].groups[:room] if name in findings.earlier_mistakes else ()
    prone = prone_students(earlier, findings.mistakes, set(findings.so_far.students) - solvers) if earlier else []
    return ProblemPage(
        problem,
        name in findings.data.coming,
        name in forecasts.unseen,
        known_mean(chance for _, chance in chances),
        len(attempts),
        len(solvers),
        known_mean(known_mean(each.score == 1 for each in tie if each.score is not None) for tie in first_tries),
        _tests(problem, first_tries, list(ahead.values())),
        chances[:_STUDENTS_SHOWN] if differ else [],
        found,
        [ShownMistake(group, problem.language) for group in found.groups[:room]] if found else [],
        _ungrouped(findings, found, solvers)[: min(room, _MOST_UNGROUPED)] if found else [],
        [(ShownMistake(group, problem.language), own) for group, own in zip(earlier, prone, strict=True)],
    )


def _tests(problem: Problem, first_tries: list[list[Submission]], forecasts: list[Forecast]) -> list[TestResult]:
    tests = [
        TestResult(
            case,
            known_mean(1 - forecast.tests[case.name] for forecast in forecasts if case.name in forecast.tests),
            known_mean(_failed(tie, position) for tie in first_tries),
        )
        for position, case in enumerate(problem.tests)
    ]
    return sorted(tests, key=lambda test: -((test.observed or 0) if test.expected is None else test.expected))


def _failed(tie: list[Submission], test: int) -> float | None:
    outcomes = [submission.tests[test] for submission in tie if submission.tests]
    return known_mean(1 - outcome for outcome in outcomes if outcome is not None)


def _ungrouped(findings: Findings, found: ProblemMistakes, solvers: set[str]) -> list[Ungrouped]:
    """The latest of each student, and first those of students who have not passed."""
    submissions = map(findings.so_far.histories.submissions.__getitem__, found.ungrouped)
    latest = {each.student: each for each in sorted(submissions, key=lambda each: each.time) if each.code}
    chosen = sorted(latest.values(), key=lambda each: (each.student in solvers, -each.time))[:_MOST_UNGROUPED]
    return [Ungrouped(each.student, what_went_wrong(each), changes(None, each.code or "")) for each in chosen]
