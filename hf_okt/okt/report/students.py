"""Each student's trajectory, and predicted beside actual code."""

from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from hf_okt.core.report import charts
from hf_okt.core.report.listings import Line, listing_of, side_by_side
from hf_okt.courses.history import Submission
from hf_okt.courses.queries import Query
from hf_okt.okt.generation.arguments import GenerationArguments
from hf_okt.okt.report.classroom import Classroom, Student


@dataclass(frozen=True)
class Program:
    """What was predicted, what was written, or both side by side."""

    problem: str
    predicted: list[Line]
    written: list[Line]
    score: float | None = None


@dataclass(frozen=True)
class StudentPage:
    student: Student
    chart: charts.Chart | None
    programs: list[Program]


def student_pages(classroom: Classroom, max_programs: int, generation: GenerationArguments) -> list[StudentPage]:
    predicted = _predicted_programs(classroom, max_programs, generation)
    means = [classroom.mean_chance(problem) for problem in classroom.problems]
    return [
        StudentPage(
            student, _chart(classroom, student, means), predicted.get(student.name) or _latest(classroom, student)
        )
        for student in classroom.students
    ]


def _chart(classroom: Classroom, student: Student, means: list[float | None]) -> charts.Chart | None:
    cells = [student.cells.get(problem) for problem in classroom.problems]
    chart = charts.trajectory(
        classroom.problems,
        {
            "Chance of full marks": [cell.chance if cell else None for cell in cells],
            "The class's average chance": means,
        },
        {"Score at the first try": [cell.first_score if cell else None for cell in cells]},
        (len(classroom.past), "Coming") if classroom.coming else None,
    )
    return chart if chart["data"] else None


def _predicted_programs(classroom: Classroom, most: int, generation: GenerationArguments) -> dict[str, list[Program]]:
    forecast = classroom.forecast
    wanted = (pair for student in classroom.by_risk for pair in _worth_predicting(classroom, student))
    if not forecast.setting.predictor.writes_code or not (asked := dict(islice(wanted, most))):
        return {}
    written = forecast.setting.predictor.programs(list(asked), generation, description="Writing programs")
    programs: dict[str, list[Program]] = {}
    for (query, real), (code,) in zip(asked.items(), written, strict=True):
        language = query.problem.language
        if real:
            program = Program(query.problem.id, *side_by_side(code, real.code or "", language), real.score)
        else:
            program = Program(query.problem.id, listing_of(code, language), [])
        programs.setdefault(query.student, []).append(program)
    return programs


def _worth_predicting(classroom: Classroom, student: Student) -> list[tuple[Query, Submission | None]]:
    """The next coming problem that is unsolved, and the latest past one: the query, and the real program."""
    asked: list[tuple[Query, Submission | None]] = []
    for problem in [problem for problem in classroom.coming if not student.cells[problem].solved][:1]:
        real = next((s for s in student.cells[problem].later if s.code is not None), None)
        asked.append((classroom.forecast.upcoming[student.name, problem], real))
    # Some exports have the code of a student's last submission alone.
    in_histories = classroom.forecast.histories.submissions
    written = [
        next((s for s in student.cells[problem].known if s.code is not None and s.submission in in_histories), None)
        for problem in classroom.past
        if problem in student.cells
    ]
    if latest := max(filter(None, written), key=attrgetter("time"), default=None):
        asked.append((classroom.forecast.histories.recorded[latest.submission], latest))
    return asked


def _latest(classroom: Classroom, student: Student) -> list[Program]:
    written = [s for cell in student.cells.values() for s in cell.known if s.code is not None]
    if not (latest := max(written, key=attrgetter("time"), default=None)):
        return []
    language = classroom.forecast.histories.problems[latest.problem].language
    return [Program(latest.problem, [], listing_of(latest.code or "", language), latest.score)]
