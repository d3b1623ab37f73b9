"""C-Pack of IPAs (Orvalho, Janota and Manquinho, APR 2024).

Its submission numbers are not in time order. So time is the curriculum's (year, lab, exercise), and a student's
attempts at one exercise in one year are ties.
"""

import json
import re

import pandas as pd

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.sheet import Skipped
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course, Problem, TestCase
from hf_okt.courses.reader_parts.failures import COMPILE, PRESENTATION, error_in

_PROGRAM = re.compile(
    r"(?P<root>(?:.*/)?)all_submissions/(?P<id>(?P<term>year-(?P<year>\d+))/"
    r"(?P<problem>lab(?P<lab>\d+)/ex(?P<exercise>\d+))/(?P<student>[^/]+)/sub_\d+)/[^/]+\.c"
)
_VERDICT = re.compile(r"^(?:[-+!]|@@) (ex\d+_\d+): (.*?)\s*$", re.MULTILINE)
_NOT_COMPILED = "- Compile Time Error"
_HEADING = re.compile(r"^#+ +(.*)\n", re.MULTILINE)
# The compiler's flags are in the data set's README; its logs imply the rest.
_HARNESS = json.dumps({"language": "c90", "compare": "exact", "cpu_seconds": 1})


def recognises(files: Files) -> bool:
    return any(_PROGRAM.fullmatch(name) for name in files)


def read(files: Files, arguments: ReadingArguments) -> Course:
    problems: dict[str, Problem] = {}
    rows = []
    unjudged = []
    for match in filter(None, map(_PROGRAM.fullmatch, files)):
        if match["problem"] not in problems:
            problems[match["problem"]] = _problem(files, match["root"], match["problem"], arguments.encoding)
        verdict_file = match[0].removesuffix(".c") + ".md"
        if verdict_file not in files:
            unjudged.append(match[0])
            continue
        log = files.text(verdict_file, arguments.encoding)
        rows.append(
            {
                "submission": match["id"],
                "student": match["student"],
                "problem": match["problem"],
                "code": files.text(match[0], arguments.encoding),
                "time": int(match["year"]) * 10_000 + int(match["lab"]) * 100 + int(match["exercise"]),
                "tests": _outcomes(log, problems[match["problem"]]),
                "term": match["term"],
                **_failure(log),
            }
        )
    skipped = [Skipped("no verdict file beside the program", str(files.path), "file", unjudged)]
    order = "the curriculum's year, lab and exercise, not a clock"
    return Course(str(files.path), "cpack", pd.DataFrame(rows), problems, skipped_rows=skipped, order=order)


def _outcomes(log: str, problem: Problem) -> list[int | None]:
    if _NOT_COMPILED in log:
        return [0] * len(problem.tests)
    passed = {name: int(verdict == "Accepted") for name, verdict in _VERDICT.findall(log)}
    return [passed.get(test.name) for test in problem.tests]


def _failure(log: str) -> dict[str, str | None]:
    """The first crash or limit gives the kind. It is `presentation` only where no test failed in another way."""
    if _NOT_COMPILED in log:
        return {"error": COMPILE, "message": None}
    failed = {name: verdict for name, verdict in _VERDICT.findall(log) if verdict != "Accepted"}
    kinds = list(map(error_in, failed.values()))
    if set(kinds) != {PRESENTATION}:
        kinds = [kind for kind in kinds if kind not in (None, PRESENTATION)]
    message = "\n".join(f"{name}: {verdict}" for name, verdict in failed.items())
    return {"error": next(iter(kinds), None), "message": message or None}


def _problem(files: Files, root: str, problem: str, encoding: str) -> Problem:
    lab, exercise = problem.split("/")
    description = f"{root}IPAs_description/{lab.capitalize()}.md"
    statements = _statements(files.text(description, encoding))
    if exercise not in statements:
        raise UserError(f"{files.path}: {description} has no heading for {exercise}. Restore the original file.")
    folder = f"{root}tests/{problem}/"
    stems = [name.removesuffix(".in") for name in files if name.startswith(folder) and name.endswith(".in")]
    tests = tuple(
        TestCase(stem.removeprefix(folder), files.text(f"{stem}.in", encoding), files.text(f"{stem}.out", encoding))
        for stem in stems
    )
    solution = f"{root}reference_implementations/{problem}.c"
    reference = files.text(solution, encoding) if solution in files else None
    return Problem(problem, statements[exercise], "c", tests, _HARNESS, reference=reference)


def _statements(description: str) -> dict[str, str]:
    """Each exercise's statement. Text under a later heading that is no exercise applies to the exercises after it."""
    # The first three pieces are what precedes the title, the title, and the text about the whole lab.
    sections = _HEADING.split(description.replace("\r\n", "\n").replace("\u200b", ""))[3:]
    statements, preamble = {}, ""
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if exercise := re.match(r"Ex\d+", heading):
            statements[exercise[0].lower()] = f"{preamble}\n\n{body.strip()}".strip()
        else:
            preamble = body.strip()
    return statements
