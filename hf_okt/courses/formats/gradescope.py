"""Gradescope's Export Submissions: `submission_metadata.yml`, beside a folder for each active submission."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.io.archives import Files, archive_stem, decode
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError
from hf_okt.core.tables.columns import parse_mapping
from hf_okt.core.tables.sheet import check_size
from hf_okt.core.tables.table import Table, frame_of
from hf_okt.core.tables.yaml_documents import read_yaml
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.joining import for_each_author, joined, with_terms
from hf_okt.courses.reader_parts.points import with_points
from hf_okt.courses.reader_parts.problem_files import problem_tables
from hf_okt.courses.reader_parts.programs import Program, Programs
from hf_okt.courses.reader_parts.results import Result, as_list, as_object, read_result

METADATA = "submission_metadata.yml"
_STUDENT_KEYS = ("email", "sid", "name")
_DEFAULT_NAME = re.compile(r"assignment_\d+_export|submissions(\W*\d+\)?)?")
_FOLDER = re.compile(r"(submission_\d+)/")


def markers(files: Files) -> list[str]:
    found = [name for name in files if f"/{name}".lower().endswith(f"/{METADATA}")]
    return [name for name in found if not _FOLDER.search(name)]


def read(files: Files, arguments: ReadingArguments) -> Course:
    """Each export is one problem."""
    if not (exports := markers(files)):
        raise UserError(f"{files.path} holds no {METADATA}. Give the zip file of Gradescope's Export Submissions.")
    programs = Programs(arguments, str(files.path))
    problems = _problem_ids(exports, archive_stem(files.path.resolve().name))
    tables = {name: _export(files, name, problem, programs, arguments) for name, problem in problems.items()}
    about = problem_tables(arguments, files, {folder for name in exports for folder in PurePosixPath(name).parents})
    table = joined(with_terms(tables, arguments.columns), str(files.path)).warning(*programs.warnings())
    _check_one_name(table)
    uses = Counter(problems.values())
    if alike := [posixpath.dirname(name) for name, problem in problems.items() if uses[problem] > 1]:
        table = table.warning(f"Exports with one name are one problem: {listing(alike)}. If they differ, rename them.")
    check_columns(arguments, ["student", "term"], [table, *about])
    return course_from_tables(table, about, arguments, str(files.path), "gradescope")


def _check_one_name(table: Table) -> None:
    problems: dict[str, str] = {}
    for submission, problem in zip(table.cells("submission"), table.cells("problem"), strict=True):
        if problems.setdefault(submission, problem) != problem:
            raise UserError(
                f"{table.name}: the exports {problems[submission]!r} and {problem!r} both hold submission "
                f"{submission}, so they are of one assignment. Keep one, or give them one name in two folders."
            )


def _problem_ids(exports: list[str], top: str) -> dict[str, str]:
    """The innermost name that a user gave to a folder or zip file which holds one export alone."""
    around = {name: PurePosixPath(top or "course", name).parents[:-1] for name in exports}
    held = Counter(folder for folders in around.values() for folder in folders)
    return {
        name: next((f.name for f in folders if held[f] == 1 and not _DEFAULT_NAME.fullmatch(f.name)), folders[0].name)
        for name, folders in around.items()
    }


def _export(files: Files, metadata: str, problem: str, programs: Programs, arguments: ReadingArguments) -> Table:
    name, root = f"{files.path}: {metadata}", metadata[: -len(METADATA)]
    student_key = parse_mapping(arguments.columns).get("student", "email").lower().lstrip(":")
    if student_key not in _STUDENT_KEYS:
        raise UserError(f"--columns student={student_key}: Gradescope has {', '.join(_STUDENT_KEYS)}. Choose one.")
    check_size(files.size(metadata), name)
    entries = read_yaml(decode(files[metadata], arguments.encoding, name).removeprefix("\ufeff"), name)
    if not isinstance(entries, dict) or not entries:
        raise UserError(f"{name} lists no submissions. Export it again.")
    ids, times, authors, results = [], [], [], []
    for key, entry in entries.items():
        try:
            submitters = [as_object(person).get(f":{student_key}") for person in _submitters(entry)]
            for attempt_id, attempt in _attempts(key, entry):
                ids.append(attempt_id)
                times.append(attempt[":created_at"])
                authors.append(list(dict.fromkeys(cells.text(person or "") for person in submitters)) or [None])
                results.append(_result(attempt))
        except CellError as error:
            raise UserError(f"{name}, {key}: {error}") from None
    _check_whole(files, root, entries, set(ids), name)
    columns = {"submission": ids, "problem": [problem] * len(ids), "time": times}
    found = {"submission": "the folder's number, or :id", "problem": "the export's name", "time": ":created_at"}
    table = Table(name, frame_of(columns), found, ids, "submission")
    table = with_points(table, results, arguments.max_score, ":results")
    submitted = [_program(files, root, attempt_id, programs) for attempt_id in ids]
    if len(ids) > len(entries):
        table = table.warning("Gradescope exports the code of active submissions only. The others give outcomes alone.")
    return for_each_author(programs.add_to(table, submitted, "the submission's folder"), authors, student_key)


def _submitters(entry: object) -> list[Any]:
    if ":submitters" not in as_object(entry):
        raise CellError("it has no :submitters. If the file is cut off, export it again.")
    return as_list(as_object(entry)[":submitters"])


def _attempts(key: str, entry: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The active submission and those of its `:history`, which may be earlier or later, each with its id."""
    active = key.removeprefix("submission_")
    for position, attempt in enumerate(map(as_object, [entry, *as_list(entry.get(":history"))])):
        if not attempt.get(":created_at"):
            raise CellError("a submission has no :created_at. If the file is cut off, export it again.")
        own_id = cells.text(attempt.get(":id") or "") or f"{active}-{position}"
        yield own_id if position else active, attempt


def _result(attempt: dict[str, Any]) -> Result:
    """The autograder's own score comes first, since `:score` may include marks given by hand."""
    result = read_result(attempt.get(":results"), "score", "max_score")
    if result.points is None and attempt.get(":status", "processed") == "processed":
        return result._replace(points=cells.number(attempt.get(":score"), {"."}))
    return result


def _check_whole(files: Files, root: str, entries: dict[str, Any], ids: set[str], name: str) -> None:
    """YAML that is cut off between two lines is still valid, so look for what should have followed."""
    folders = {match[1] for file in files.under(root) if (match := _FOLDER.match(file, len(root)))}
    if unlisted := sorted(folder for folder in folders if folder.removeprefix("submission_") not in ids):
        raise UserError(f"{name} does not list the folders {listing(unlisted)}. If it is cut off, export it again.")
    (*_, last), first = entries.items(), next(iter(entries.values()))
    earlier = [attempt for entry in entries.values() for attempt in as_list(entry.get(":history"))]
    lacks_id = bool(earlier) and ":id" in as_object(earlier[0]) and ":id" not in as_object(earlier[-1])
    if lacks_id or (":history" in first and ":history" not in last[1]):
        raise UserError(f"{name} ends in the middle of {last[0]}. If it is cut off, export it again.")


def _program(files: Files, root: str, submission: str, programs: Programs) -> Program:
    folder = f"{root}submission_{submission}/"
    names = {name.removeprefix(folder): name for name in files.under(folder)}
    names.pop("metadata.yml", None)
    return programs.of_folder(files, names, root, f"{files.path}: {folder[:-1]}")
