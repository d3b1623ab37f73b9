"""`hf-okt judge`: run a course's programs, and write a submissions table with their outcomes."""

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hf_okt.core.arguments import option, parse_arguments
from hf_okt.core.console import printable
from hf_okt.core.data.raw_data import warn
from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.writing import RECORD_SUFFIXES, RECORDS_FORMAT_VERSION, check_output, write_records
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reading import read_course
from hf_okt.judge.arguments import JudgeArguments
from hf_okt.judge.evidence import PRINTED_NOTHING
from hf_okt.judge.judging import Judge
from hf_okt.judge.verdicts import Verdict
from hf_okt.judge.whole_course.agreement import score_matches, summary
from hf_okt.judge.whole_course.audit import KINDS, Finding, audit_tests
from hf_okt.judge.whole_course.inputs import programs_for, read_samples
from hf_okt.judge.whole_course.labelling import JudgedCourse, failure, judge_course, labelled_table

_MOST_SHOWN = 20
_TEST_NAMES = re.compile(r"(?<=^its tests ).*(?= lack )")


@dataclass
class CommandArguments:
    output: str | None = option(None, "The judged table: a .jsonl or .csv file, which --data takes.")
    tests_from: str | None = option(None, "A course or a file of problems whose tests are used, as for predictions.")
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
    course = programs_for(command.tests_from, reading) if command.tests_from else read_course(reading)
    for warning in course.warnings:
        warn(warning)

    judged = judge_course(course, judge, read_samples(course))
    for warning in _warnings(judged):
        warn(warning)
    dropped = [name for name, same in score_matches(judged).items() if command.drop_mismatched and not same]
    _write(labelled_table(judged, dropped), output)
    counts = summary(judged, command.drop_mismatched)
    counts |= {"executed": len(judge.executed), "executed_tests": judge.executed.total()}
    findings = audit_tests(judged.course, judged.judgements)
    if command.json:
        audit = [dataclasses.asdict(finding) for finding in findings]
        print(json.dumps(counts | {"left_out": judged.left_out, "audit": audit}))
    else:
        print("\n".join(map(printable, [*_lines(counts), *_audit_lines(findings), f"Wrote {output}"])))


def _warnings(judged: JudgedCourse) -> Iterator[str]:
    """One for all the problems that have the same fault."""
    alike = defaultdict(list)
    for problem, obstacle in judged.obstacles.items():
        alike[_TEST_NAMES.sub("", obstacle)].append(problem)
    for problems in alike.values():
        example = f"in {problems[0]!r}, for one, " if len(problems) > 1 else ""
        yield f"the rows of {_named(problems)} are kept unjudged: {example}{judged.obstacles[problems[0]]}."

    left_out = [
        f"{test!r} of {problem!r}, where it {what}"
        for problem, tests in judged.left_out.items()
        for test, what in tests.items()
    ]
    if left_out:
        more = f"; and {len(left_out) - _MOST_SHOWN:,} more, which --json lists" if left_out[_MOST_SHOWN:] else ""
        shown = "; ".join(left_out[:_MOST_SHOWN])
        yield f"tests are left out, since the reference solution gives no answer to expect: {shown}{more}."

    if failing := [problem for problem, judgement in judged.references.items() if not judgement.passed]:
        first = failure(judged.references[failing[0]], judged.course.problems[failing[0]])["message"]
        yield (
            f"the reference solution of {_named(failing)} fails. Check the tests and the harness. "
            f"In {failing[0]!r}: {first}"
        )
    if suspects := _suspect_problems(judged):
        yield (
            f"no program passes any test of {_named(suspects)}, though some were logged with marks. "
            "Check the tests and the harness, and `message` in the output."
        )
    if silent := _silent_problems(judged):
        yield (
            f"no program prints anything for {_named(silent)}. If the tests are to call a function, name it in the "
            'harness, as in {"function": "total"}.'
        )


def _suspect_problems(judged: JudgedCourse) -> list[str]:
    """Problems where the log gave marks and the judge gives none: more likely a faulty harness than a faulty class."""
    rows = [row for row in judged.course.submissions.itertuples() if row.submission in judged.judgements]
    passing = {row.problem for row in rows if any(judged.judgements[row.submission].outcomes)}
    return sorted({row.problem for row in rows if row.score > 0} - passing)


def _silent_problems(judged: JudgedCourse) -> list[str]:
    silent, answering = set(), set()
    for row in judged.course.submissions.itertuples():
        if judgement := judged.judgements.get(row.submission):
            for verdict, evidence in zip(judgement.verdicts, judgement.evidence, strict=True):
                if evidence == PRINTED_NOTHING:
                    silent.add(row.problem)
                elif verdict in (Verdict.PASSED, Verdict.WRONG_ANSWER):
                    answering.add(row.problem)
    return sorted(silent - answering)


def _named(problems: Sequence[str]) -> str:
    return f"problem {problems[0]!r}" if len(problems) == 1 else f"{len(problems):,} problems ({listing(problems)})"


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


def _audit_lines(findings: Sequence[Finding]) -> list[str]:
    ordered = sorted(findings, key=lambda finding: KINDS.index(finding.kind))
    lines = [f"  {finding.problem}: {finding.sentence}" for finding in ordered[:_MOST_SHOWN]]
    if len(ordered) > _MOST_SHOWN:
        lines.append(f"  and {len(ordered) - _MOST_SHOWN:,} more, which --json lists")
    return ["audit of the tests:", *lines] if lines else []
