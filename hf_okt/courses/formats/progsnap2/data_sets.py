"""Read each ProgSnap2 data set of a folder, with its metadata and whatever describes its problems."""

import dataclasses
import re
from pathlib import PurePosixPath

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files, archive_stem
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import TABLE_SUFFIXES, Table, frame_of, read_table, table_stem
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.course import Course
from hf_okt.courses.formats.progsnap2.code_states import STATE_TABLES, with_code
from hf_okt.courses.formats.progsnap2.events import EVENT_NAMES, submissions_among
from hf_okt.courses.formats.progsnap2.feedback import FEEDBACK_NAMES
from hf_okt.courses.formats.progsnap2.keystrokes import EDIT_NAMES, with_replayed_code
from hf_okt.courses.formats.progsnap2.order import ordered, scope_names
from hf_okt.courses.reader_parts.assembly import check_columns, course_from_tables
from hf_okt.courses.reader_parts.joining import joined, with_terms
from hf_okt.courses.reader_parts.languages import LANGUAGES
from hf_okt.courses.reader_parts.problem_files import is_sheet, problem_tables, tables_in
from hf_okt.courses.reader_parts.programs import Programs

_SPENT = (
    *("event_id", "parent_event_id", "test_id", "execution_result", "tool_instances", "extra_credit_score"),
    *FEEDBACK_NAMES,
    *EDIT_NAMES,
)
_DESCRIPTION = re.compile(r"TaskDescription-(.+)\.txt", re.IGNORECASE)
_SOLUTION = re.compile(r"^Solution:[ \t]*$", re.MULTILINE)


def is_main_table(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES) and _stem(name) == "maintable"


def markers(files: Files) -> list[str]:
    return [name for name in files if is_main_table(name) and "codestates/" not in name.lower()]


def read(files: Files, arguments: ReadingArguments, only: str | None = None) -> Course:
    """Every data set, or `only` the one of that main table."""
    name = str(files.path)
    if not (mains := [only] if only else markers(files)):
        raise UserError(f"{name} holds no MainTable.csv. Give the folder or archive of a ProgSnap2 data set.")
    programs = Programs(arguments, name)
    homes = {PurePosixPath(main).parent for main in mains}
    folders = {folder for home in homes for folder in (home, home / "LinkTables", *home.parents)}
    own = ("maintable", "datasetmetadata", *STATE_TABLES)
    sheets = [n for n in tables_in(files, folders) if is_sheet(n) and _stem(n) not in own]
    about = [*problem_tables(arguments, files, folders, sheets), *_descriptions(files, homes, arguments.encoding)]
    tables = {main: _data_set(files, main, len(mains) == 1, about, programs, arguments) for main in mains}
    table = joined(with_terms(tables, arguments.columns), name).warning(*programs.warnings())
    about = [each.having("problem", each.whole_ids("problem")) for each in about]
    # The times are seconds by now.
    return course_from_tables(table, about, dataclasses.replace(arguments, date_format=None), name, "progsnap2")


def _data_set(
    files: Files, main: str, alone: bool, about: list[Table], programs: Programs, arguments: ReadingArguments
) -> Table:
    home = PurePosixPath(main).parent
    metadata = _metadata(files, home, arguments.encoding)
    names, required = EVENT_NAMES | scope_names(metadata), ("student", "event_type")
    events = read_table(files.source(main), names, required, mapping=arguments.columns, encoding=arguments.encoding)
    table = submissions_among(events)
    state_tables: list[Table] = []
    if _logs_keystrokes(events, metadata):
        table = with_replayed_code(table, events, programs, arguments)
    else:
        table, state_tables = with_code(table, files, home, metadata, programs, arguments)
    check_columns(arguments, EVENT_NAMES, [table, *state_tables, *about])
    table = _with_language(_with_problems(table, archive_stem(files.path.resolve().name)))
    table = table.having("student", [None if name == "UNKNOWN" else name for name in table.whole_ids("student")])
    table = ordered(table, metadata, arguments, None if alone else str(home))
    if "tests" not in table.found and not any(cell is not None for cell in table.cells("score")):
        table = table.warning(f"{table.name} holds no outcomes: no submission has a Score or a Run.Test event.")
    return table.lacking(*_SPENT)


def _logs_keystrokes(events: Table, metadata: dict[str, str]) -> bool:
    if "insert_text" not in events.found or any(events.cells("code")):
        return False
    return metadata.get("codestaterepresentation", "").lower() == "keystroke" or not any(events.cells("code_state_id"))


def _metadata(files: Files, home: PurePosixPath, encoding: str) -> dict[str, str]:
    """Each property's value, by its plain name. The file may be missing."""
    for name in tables_in(files, {home, home.parent} if home.name == "Data" else {home}):
        if _stem(name) == "datasetmetadata":
            table = read_table(files.source(name), {"property": (), "value": ()}, ["property"], encoding=encoding)
            rows = zip(table.text("property"), table.text("value"), strict=True)
            return {plain_name(key): value for key, value in rows if key and value}
    return {}


def _with_problems(table: Table, data_set: str) -> Table:
    """A submission's problem is its ProblemID, else its AssignmentID."""
    problems, assignments = table.whole_ids("problem"), table.whole_ids("assignment_id")
    if any(problems):
        either = [problem or assignment for problem, assignment in zip(problems, assignments, strict=True)]
        return table.having("problem", either).lacking("assignment_id")
    if any(assignments):
        table = table.having("problem", assignments, table.found["assignment_id"]).lacking("assignment_id")
        return table.warning(f"{table.name} has no ProblemID, so each AssignmentID is one problem.")
    table = table.having("problem", [data_set] * len(table), "the folder's name")
    return table.warning(f"{table.name} has no ProblemID and no AssignmentID, so all of it is one problem.")


def _with_language(table: Table) -> Table:
    """ToolInstances reads like `Java 8; CodeWorkout`."""

    def language(cell: object) -> str | None:
        return next((word for word in re.findall(r"[a-z+#]+", str(cell).lower()) if word in LANGUAGES), None)

    languages = table.parse("tool_instances", language)
    if "likely_language" in table.found or not any(languages):
        return table
    return table.having("likely_language", languages, table.found["tool_instances"])


def _descriptions(files: Files, homes: set[PurePosixPath], encoding: str) -> list[Table]:
    """FITech's `TaskDescription-ID.txt`, whose solution must not become part of the statement."""
    tables = []
    for name in tables_in(files, homes):
        if match := _DESCRIPTION.fullmatch(PurePosixPath(name).name):
            text = re.sub(r"\r\n?", "\n", files.text(name, encoding).removeprefix("\ufeff"))
            statement, solution, *_ = *_SOLUTION.split(text.removeprefix("Prompt:"), maxsplit=1), ""
            columns = {"problem": [match[1]], "statement": [statement], "reference": [solution.strip() or None]}
            found = {"problem": "the file's name", "statement": "Prompt:", "reference": "Solution:"}
            tables.append(Table(f"{files.path}: {name}", frame_of(columns), found, [1], "line"))
    return tables


def _stem(name: str) -> str:
    return plain_name(table_stem(name))
