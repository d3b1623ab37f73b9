"""IntroClass (Le Goues et al., TSE 2015).

A student's revisions are in true order within a problem, and nothing orders them across problems.
"""

import json
import re

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.sheet import Skipped
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, Problem, TestCase

_PROGRAM = re.compile(
    r"(?P<root>(?:.*/)?)(?P<id>(?P<problem>[^/]+)/(?P<student>[^/]+)/(?P<revision>\d+))/(?P=problem)\.c"
)
_SUITES = ("blackbox", "whitebox")
# The course's judge looked for the answer among the prompts. These patterns are ours, fitted to its recorded outcomes.
_ANSWERS = {
    "checksum": r"(?i)sum\s+is\s+(.)",
    "digits": r"(?m)-?\d+$",
    "grade": r"(?i)student has (?:an ([a-d]) grade|(failed) the course)",
    "median": r"(-?\d+) is the median",
    "smallest": r"(-?\d+) is the smallest",
    "syllables": r"syllables is (\d+)",
}


def recognises(files: Files) -> bool:
    return any(_metadata_file(match) in files for match in filter(None, map(_PROGRAM.fullmatch, files)))


def read(files: Files, arguments: ReadingArguments) -> Course:
    problems: dict[str, Problem] = {}
    rows = []
    unjudged = []
    for match in filter(None, map(_PROGRAM.fullmatch, files)):
        if match["problem"] not in problems:
            problems[match["problem"]] = _problem(files, match["root"], match["problem"], arguments.encoding)
        if _metadata_file(match) not in files:
            unjudged.append(match[0])
            continue
        passed = _passed(files, _metadata_file(match))
        rows.append(
            {
                "submission": match["id"],
                "student": match["student"],
                "problem": match["problem"],
                "code": files.text(match[0], arguments.encoding),
                "time": int(match["revision"]),
                "tests": [passed.get(test.name) for test in problems[match["problem"]].tests],
                "order_scope": match["problem"],
            }
        )
    name, order = str(files.path), "the revisions' numbers, within each problem"
    skipped = [Skipped("no metadata.json beside the program", name, "file", unjudged)]
    return Course(name, "introclass", pd.DataFrame(rows), problems, timed=False, skipped_rows=skipped, order=order)


def _metadata_file(program: re.Match[str]) -> str:
    return f"{program['root']}{program['id']}/metadata.json"


def _passed(files: Files, name: str) -> dict[str, int]:
    try:
        metadata = json.loads(files[name])
        return {
            f"{suite}/{number}": outcome
            for suite in _SUITES
            for verdict, outcome in (("pass", 1), ("fail", 0))
            for number in metadata[suite][verdict]
        }
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{files.path}: {name} does not list the passed and failed tests ({error!r}). Restore the original file."
        ) from error


def _problem(files: Files, root: str, problem: str, encoding: str) -> Problem:
    line = re.search(rf"^\* {re.escape(problem)}: (.*\S)", files.text(f"{root}README.md", encoding), re.MULTILINE)
    if not line:
        raise UserError(f"{files.path}: README.md has no line `* {problem}: ...`. Add one that states the problem.")
    folder = f"{root}{problem}/tests/"
    test_input = re.compile(rf"{re.escape(folder)}({'|'.join(_SUITES)})/(\d+)\.in")
    found = sorted(filter(None, map(test_input.fullmatch, files)), key=lambda match: (match[1], int(match[2])))
    tests = tuple(
        TestCase(name, files.text(f"{folder}{name}.in", encoding), files.text(f"{folder}{name}.out", encoding))
        for name in (f"{match[1]}/{match[2]}" for match in found)
    )
    solution = f"{folder}{problem}.c"
    reference = files.text(solution, encoding) if solution in files else None
    harness = json.dumps({"pattern": _ANSWERS[problem], "cpu_seconds": 1}) if problem in _ANSWERS else None
    return Problem(problem, line[1], "c", tests, harness, reference=reference)
