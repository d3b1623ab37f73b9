"""`hf-okt judge`: run a course's programs, and write a submissions table with their outcomes."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hf_okt.core.arguments import option, parse_arguments
from hf_okt.core.data.raw_data import warn
from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.writing import RECORD_SUFFIXES, RECORDS_FORMAT_VERSION, check_output, write_records
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reading import read_course
from hf_okt.judge.arguments import JudgeArguments
from hf_okt.judge.judging import Judge
from hf_okt.judge.labelling import judge_course, labelled_table, summary, suspect_problems


@dataclass
class CommandArguments:
    output: str | None = option(None, "The judged table: a .jsonl or .csv file, which --data takes.")
    tests_from: str | None = option(None, "A course whose problems and tests are used, as for a predictions file.")
    drop_mismatched: bool = option(False, "Leave out the rows whose judged and logged scores differ.")
    json: bool = option(False, "Print the counts as one JSON object.")


def main(argv: Sequence[str]) -> None:
    reading, judging, command = parse_arguments(
        "hf-okt judge", [ReadingArguments, JudgeArguments, CommandArguments], argv
    )
    if not command.output:
        raise UserError("--output is missing. Name the .jsonl or .csv file to write.")
    output = check_output(
        command.output, RECORD_SUFFIXES, inputs=[reading.data, command.tests_from, *(reading.problem_files or ())]
    )
    judge = Judge(no_sandbox=judging.no_sandbox, languages=judging.languages, workers=judging.judge_workers)
    course = _programs_for(command.tests_from, reading) if command.tests_from else read_course(reading)
    for warning in course.warnings:
        warn(warning)

    judged = judge_course(course, judge)
    for problem, obstacle in judged.obstacles.items():
        warn(f"the rows of problem {problem!r} are kept unjudged: {obstacle}.")
    for problem, judgement in judged.references.items():
        if not all(judgement.outcomes):
            warn(
                f"the reference solution of problem {problem!r} gets {', '.join(judgement.verdicts)}. "
                f"Check the problem's tests and harness. {judgement.message}".rstrip()
            )
    for problem in suspect_problems(judged):
        warn(
            f"no program passes any test of problem {problem!r}, though some were logged with marks. "
            "Check the problem's tests and harness, and `compiler_message` in the output."
        )
    _write(labelled_table(judged, command.drop_mismatched), output)
    counts = summary(judged, command.drop_mismatched)
    print(json.dumps(counts) if command.json else "\n".join([*_lines(counts), f"Wrote {output}"]))


def _programs_for(source: str, reading: ReadingArguments) -> Course:
    """The programs of `--data`, with the problems of another course, to which the reading flags then apply."""
    if source != "simulated" and not Path(source).expanduser().exists():
        raise UserError(f"--tests_from {source} does not exist. Check the path.")
    course = read_course(dataclasses.replace(reading, data=source))
    # Outcomes beside the programs need not be for these tests.
    programs = read_course(ReadingArguments(reading.data, columns="tests="))
    if unknown := sorted(set(programs.submissions["problem"]) - set(course.problems)):
        raise UserError(
            f"{programs.source} names the problems {listing(unknown)}, which --tests_from {source} lacks. "
            "Give the course that these programs were written for."
        )
    submissions = programs.submissions.assign(tests=None)
    warnings = [warning for warning in programs.warnings if "no statement" not in warning]
    return dataclasses.replace(programs, submissions=submissions, problems=course.problems, warnings=warnings)


def _write(table: pd.DataFrame, output: Path) -> None:
    records = [row | {"format_version": RECORDS_FORMAT_VERSION} for row in table.to_dict("records")]
    if output.suffix.lower() == ".csv":  # An empty cell reads back as a missing program, which a blank one is not.
        records = [row | {"code": "\n"} if row["code"] == "" else row for row in records]
    write_records(output, records)


def _lines(counts: Mapping[str, Any]) -> list[str]:
    lines = []
    for name, value in counts.items():
        label = name.replace("_", " ")
        if isinstance(value, dict):
            lines += [f"{label}:", *(f"  {count:>8,}  {kind}" for kind, count in value.items())] if value else []
        elif value is not None:
            lines.append(f"{label}: {value:.2%}" if isinstance(value, float) else f"{label}: {value:,}")
    return lines
