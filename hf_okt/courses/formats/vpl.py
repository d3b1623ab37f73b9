"""Moodle VPL's download of all submissions: a folder for each student, with one for each attempt."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import PurePosixPath
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, archive_stem
from hf_okt.core.tables.columns import parse_mapping
from hf_okt.core.tables.sheet import check_size
from hf_okt.core.tables.table import Table, frame_of
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.failures import COMPILE, error_in
from hf_okt.courses.reader_parts.joining import joined, with_terms
from hf_okt.courses.reader_parts.logged_tests import with_results
from hf_okt.courses.reader_parts.problem_files import problem_tables
from hf_okt.courses.reader_parts.problems import MAX_TESTS
from hf_okt.courses.reader_parts.programs import Programs
from hf_okt.courses.reader_parts.results import LoggedTest, Result

_ATTEMPT = re.compile(r"/(\d{4}-\d\d-\d\d)-(\d\d-\d\d-\d\d)(?:\.ceg)?/")
# Windows drops the space that ends the name of a group's folder.
_PERSON = re.compile(r".* (?P<group>Group \d+) ?|.* (?P<userid>\d+) (?P<username>\S+)|.* (?P<alone>\d+) ?")
_GRADE = re.compile(r"^Grade :=>> *(-?\d+(?:[.,]\d+)?)", re.MULTILINE)
_SUMMARY = re.compile(r"^>\| *(\d{1,4}) +tests? run/ *(\d{1,4}) +tests? passed", re.MULTILINE)
_FAILED = re.compile(r"^-?Test (\d{1,4})\b", re.MULTILINE)
_COMPLAINTS = re.compile(r"^-Test \d.*?(?=^--\|>|\Z)", re.MULTILINE | re.DOTALL)

Attempts = dict[tuple[str, str], dict[str, str]]
"""For each student's folder and time, the place of each submitted file."""


def markers(files: Files) -> list[str]:
    """A name in the folder of each activity."""
    return [f"{root}Report.txt" for root in _activities(files)]


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Each activity is one problem."""
    name = str(files.path)
    if not (activities := _activities(files)):
        raise UserError(f"{name} holds no folder like `Last First 17 user/2024-03-14-09-30-00`. Give VPL's zip file.")
    programs = Programs(arguments, name)
    tables = {root.rstrip("/"): _activity(files, root, own, programs, arguments) for root, own in activities.items()}
    folders = {folder for root in activities for folder in PurePosixPath(root, "file").parents}
    about = problem_tables(arguments, files, folders)
    table = joined(with_terms(tables, arguments.columns), name)
    table = with_results(table, table.cells("result"), "execution.txt").warning(*programs.warnings())
    if not arguments.max_score and not any("max_score" in each.found for each in about):
        table = _with_full_scores(table)
    check_columns(arguments, ["student", "term"], [table, *about])
    return course_from_tables(table.lacking("result"), about, replace(arguments, date_format=None), name, "vpl")


def _activities(files: Files) -> dict[str, Attempts]:
    activities: dict[str, Attempts] = defaultdict(dict)
    for name in files:
        if (match := _ATTEMPT.search(name)) and _PERSON.fullmatch(person := posixpath.basename(name[: match.start()])):
            own = activities[name[: match.start() - len(person)]].setdefault((person, f"{match[1]}-{match[2]}"), {})
            if not match[0].endswith(".ceg/"):
                own[name[match.end() :]] = name
    return dict(activities)


def _activity(files: Files, root: str, attempts: Attempts, programs: Programs, arguments: ReadingArguments) -> Table:
    key = parse_mapping(arguments.columns).get("student", "userid").lower()
    if key not in ("userid", "username"):
        raise UserError(f"--columns student={key}: VPL has userid and username. Choose one.")
    folders = [f"{root}{person}/{time}" for person, time in attempts]
    results = [_result(files, f"{folder}.ceg/", root) for folder in folders]
    problem = posixpath.basename(root.rstrip("/")) or archive_stem(files.path.resolve().name)
    columns: dict[str, list[Any]] = {
        "student": [_student(person, key) for person, _ in attempts],
        "problem": [problem] * len(attempts),
        "time": [f"{time[:10]} {time[11:].replace('-', ':')}" for _, time in attempts],
        "score": [result.points for result in results],
        "result": results,
    }
    origins = (key, "the activity's name", "the attempt's folder", "execution.txt, else grade.txt", "execution.txt")
    name = f"{files.path}: {root.rstrip('/')}" if root else str(files.path)
    table = Table(name, frame_of(columns), dict(zip(columns, origins, strict=True)), folders, "folder")
    pairs = zip(attempts.values(), folders, strict=True)
    submitted = [programs.of_folder(files, names, root, f"{files.path}: {folder}") for names, folder in pairs]
    return programs.add_to(table, submitted, "the attempt's folder")


def _student(folder: str, key: str) -> str:
    match = _PERSON.fullmatch(folder)
    assert match
    return match["group"] or match[key] or match["alone"]


def _result(files: Files, folder: str, root: str) -> Result:
    """VPL runs a program that compiles, with warnings or without, and only then writes `execution.txt`."""

    def text(name: str) -> str:
        if folder + name not in files:
            return ""
        files.check_inside(folder + name, root)
        check_size(files.size(folder + name), f"{files.path}: {folder}{name}")
        content = files[folder + name]
        encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return "\n".join(content.decode(encoding, "replace").replace("\xa0", " ").splitlines()).strip()

    execution, compilation = text("execution.txt"), text("compilation.txt")
    if compilation and not execution:
        return Result((), 0, COMPILE, compilation, crashed=True)
    grades = _GRADE.findall(execution) or _GRADE.findall(f"Grade :=>> {text('grade.txt')}")
    complaints = _COMPLAINTS.search(execution)
    message = complaints[0] if complaints else None
    points = float(grades[-1].replace(",", ".")) if grades else None
    return Result(_tests(execution), points, error_in(message), message)


def _tests(execution: str) -> list[LoggedTest]:
    """Only failed tests have titles, and past a limit not all of them. A script of the teacher's may list none."""
    if not (summaries := _SUMMARY.findall(execution)):
        return []
    run, passed = map(int, summaries[-1])
    failed = set(map(int, _FAILED.findall(execution)))
    if run > MAX_TESTS or len(failed) > run - passed:
        return []
    others = 1 if len(failed) == run - passed else 0 if not passed else None
    return [LoggedTest("", 0 if number in failed else others) for number in range(1, run + 1)]


def _with_full_scores(table: Table) -> Table:
    """The export does not state an activity's full score, but a submission that passes every test has it."""
    problems, results = table.cells("problem"), table.cells("result")
    fulls: dict[str, float] = {}
    for problem, result in zip(problems, results, strict=True):
        if result.points and result.tests and all(test.outcome == 1 for test in result.tests):
            fulls[problem] = max(fulls.get(problem, 0), result.points)
    by_tests = [bool(result.tests) and problem not in fulls for problem, result in zip(problems, results, strict=True)]
    if unknown := dict.fromkeys(compress(problems, by_tests)):
        scores = [None if is_share else result.points for is_share, result in zip(by_tests, results, strict=True)]
        table = table.having("score", scores).warning(
            f"Nobody passes every test of {listing(unknown)}, so their full score is unknown, and a score is the share "
            "of tests passed. To use the grades, set --max_score."
        )
    return table.having("max_score", list(map(fulls.get, problems)), "the grade of those who pass every test")
