"""Gather what a report shows, and write it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_okt.core.arguments import at_least, option
from hf_okt.core.console import figure_text, print_table, printable
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.report.page import counted
from hf_okt.core.report.trust import BaseReportArguments, Report, Trust
from hf_okt.core.report.verdicts import summaries
from hf_okt.okt.generation.arguments import GenerationArguments
from hf_okt.okt.inference.class_forecast import ClassForecast, ForecastArguments
from hf_okt.okt.inference.course_under_model import CourseUnderModel
from hf_okt.okt.report.checks import RULES, Check, check_forecasts
from hf_okt.okt.report.classroom import Classroom
from hf_okt.okt.report.evaluated import last_evaluation
from hf_okt.okt.report.problems import problem_pages
from hf_okt.okt.report.students import StudentPage, student_pages


@dataclass
class ReportArguments(BaseReportArguments, ForecastArguments):
    quiet_after: int = option(3, "A student has gone quiet after missing this many of the class's latest problems.")
    max_programs: int = option(20, "The most programs to predict: two a student, for those most at risk first.")
    max_new_tokens: int = option(GenerationArguments.max_new_tokens, "The most tokens of a predicted program.")
    batch_size: int = option(GenerationArguments.batch_size, "How many programs are written at a time.")
    seed: int = option(0, "The seed that orders students of equal risk, and draws the swapped histories.")

    def __post_init__(self) -> None:
        at_least(self, 1, "quiet_after", "max_new_tokens", "batch_size")
        at_least(self, 0, "max_programs", "seed")


def report(setting: CourseUnderModel, arguments: ReportArguments) -> Report | None:
    # Before the long work, since its file may be at fault.
    evaluation = last_evaluation(setting.folder, setting.stored_summary())
    forecast = ClassForecast(setting, arguments)
    classroom = Classroom(forecast, arguments.quiet_after, arguments.seed)
    checks = check_forecasts(forecast, classroom.outcomes, arguments.seed)
    generation = GenerationArguments(max_new_tokens=arguments.max_new_tokens, batch_size=arguments.batch_size)
    students = student_pages(classroom, arguments.max_programs, generation)
    if not is_main_process():
        return None
    if evaluation:
        checks += evaluation.checks(with_outcomes=not checks)
    verdicts = summaries({check.occasion: check.comparisons for check in checks})
    doubts = [*(caveat for check in checks for caveat in check.caveats), *_unchecked(classroom, checks, students)]
    verdicts += [(False, doubt) for doubt in dict.fromkeys(doubts)]
    notes = [*_left_out(classroom, arguments), *(evaluation.notes if evaluation else ())]
    verdicts += [(False, warning) for warning in filter(None, [setting.leak, *forecast.warnings])]
    for check in checks:
        _show(check)
    print(printable("\n".join(notes)))
    recalled = filter(None, [setting.prepared.recalled_note])
    content = {
        "verdicts": verdicts,
        "classroom": classroom,
        "problems": problem_pages(classroom),
        "students": students,
        "checks": checks,
        "rules": dict(RULES.values()),
        "notes": [*forecast.notes, *recalled, *setting.course.warnings, *notes],
        "writes_code": setting.predictor.writes_code,
        "arguments": arguments,
    }
    return Report(__package__, "Class report", _facts(classroom), Trust(verdicts, "", {}, [], []), content)


def _facts(classroom: Classroom) -> list[str]:
    arguments = classroom.forecast.arguments
    return [
        Path(classroom.forecast.setting.course.source).resolve().name,
        *(arguments.term or ()),
        counted(len(classroom.students), "student"),
        *([f"as of {arguments.as_of}"] if arguments.as_of else []),
    ]


def _unchecked(classroom: Classroom, checks: Sequence[Check], students: Sequence[StudentPage]) -> list[str]:
    gaps = []
    if not classroom.has_forecasts:
        gaps.append("This model predicts no results, so the page cannot say who is at risk.")
    elif all(check.of_code for check in checks):
        gaps.append("The forecasts are unchecked: this class has no results that were kept out of training.")
    predicted = any(program.predicted for page in students for program in page.programs)
    if predicted and not any(check.of_code for check in checks):
        gaps.append("The predicted programs are unchecked. Run hf-okt evaluate, then write the report again.")
    return gaps


def _left_out(classroom: Classroom, arguments: ReportArguments) -> list[str]:
    forecast, notes = classroom.forecast, []
    if not forecast.setting.predictor.writes_code:
        notes.append("Predicted programs are left out: this model predicts results alone.")
    else:
        notes.append(
            f"Programs are predicted two a student, for those most at risk first, up to {arguments.max_programs:,} "
            f"(--max_programs; ties go by --seed {arguments.seed}). None of them was run."
        )
    if not forecast.coming:
        notes.append("There is no forecast of coming problems. Name them with --problem.")
    return notes + [
        f"Skipped {counted(count, 'row')}: {why}." for why, count in forecast.setting.course.skipped.items()
    ]


def _show(check: Check) -> None:
    rows = []
    for found in check.comparisons:
        measure = f"{found.measure.title} ({found.measure.axis.lower()})"
        rows.append([measure, found.model.name, figure_text(found.model.value, found.model.interval), ""])
        rows += [
            ["", s.name, figure_text(s.value, s.interval), figure_text(s.difference, s.difference_interval, True)]
            for s in found.rivals
        ]
    print_table(f"{check.title}, with 95% intervals", ["measure", "system", "value", "model minus rule"], rows)
