"""A log with one row for each answer: student, skill or question, correct, and optionally a time."""

import re
from collections import defaultdict
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import MissingColumns
from hf_okt.core.tables.table import Source, Table, check_mapping, read_table
from hf_okt.core.tables.times import read_times
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import MAX_SKILLS, SKILL_SEPARATOR, Interaction, merged

_COLUMNS = {
    "student": ("student_id", "user_id", "user", "uid", "Anon Student Id", "SubjectID"),
    "skill": ("skill_id", "skills", "skill_name", "kc", "concept", "concept_id", "concepts", "KC (Default)"),
    "question": ("question_id", "problem", "problem_id", "item", "item_id", "exercise"),
    "correct": ("is_correct", "correctness", "answered_correctly", "Correct First Attempt", "outcome"),
    "time": ("timestamp", "order_id", "start_time", "date"),
}
_JOINED_NUMBERS = re.compile(r"\d+(_\d+)+")


def read_long_table(
    source: Source, arguments: DataArguments, name: str | None = None
) -> tuple[Table, dict[str, list[Interaction]]]:
    """The table, and each student's rows by time. Equal times are ties. Without times, the file gives the order."""
    options: dict[str, Any] = {"mapping": arguments.columns, "encoding": arguments.encoding, "name": name}
    table = read_table(source, _COLUMNS, ["student", "correct"], **options)
    if not {"skill", "question"} & table.found.keys():
        raise MissingColumns(f"{table.name} has no column 'skill' or 'question'. Name one with --columns skill=NAME.")
    check_mapping(arguments.columns, list(_COLUMNS), [table])
    students, questions, answers = (
        table.whole_ids("student"),
        table.whole_ids("question"),
        table.parse("correct", _answer),
    )
    skills = table.parse("skill", _skills) if "skill" in table.found else [name and [name] for name in questions]
    times = read_times(table, "time", arguments.date_format)
    timed = any(time is not None for time in times)
    needed = {"no student id": students, "no answer": answers, "no skill": skills} | (
        {"no time": times} if timed else {}
    )
    reasons = [
        next((reason for reason, value in zip(needed, values, strict=True) if value is None), None)
        for values in zip(*needed.values(), strict=True)
    ]
    moments: dict[Any, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted((row for row, reason in enumerate(reasons) if not reason), key=lambda row: times[row] or 0):
        moments[students[row], times[row] if timed else row][questions[row]].append(row)
    logs: dict[Any, list[Interaction]] = defaultdict(list)
    for (student, _), by_question in moments.items():  # A question's rows become neighbours, so that they can merge.
        for place, row in enumerate(row for rows in by_question.values() for row in rows):
            logs[student].append(Interaction._make((skills[row], questions[row], answers[row], place > 0)))
    if tied := sum(each.tied for log in logs.values() for each in merged(log)):
        table = table.warning(
            f"{table.name}: {tied:,} answers have the time of the one before, so they do not see each other. If the "
            "rows are in their true order, and none is a copy, pass --columns time= to go by that."
        )
    return table.skipping(reasons), dict(logs)


def _answer(cell: Any) -> int | None:
    if cells.is_absent(cell):
        return None
    if (verdict := cells.verdict(cell)) is not None:
        return verdict
    if cells.is_number(cell) and (number := float(str(cell).replace(",", "."))) in (0, 1):
        return int(number)
    raise cells.CellError(f"{cells.shown(cell)} is neither right nor wrong. Write 1 or 0, or true or false.")


def _skills(cell: Any) -> list[str] | None:
    """Several are a list, or are joined by `~~`. Numbers may also be joined by `_`."""
    if isinstance(cell, str) and cell.strip()[:1] + cell.strip()[-1:] == "[]":
        cell = cells.structure(cell)
    if not isinstance(cell, list | tuple):
        text = cells.text(cell) or ""
        cell = text.split("_" if _JOINED_NUMBERS.fullmatch(text) else SKILL_SEPARATOR)
    # pandas writes 7 as 7.0 in a column with gaps.
    names = list(dict.fromkeys(re.sub(r"^(\d+)\.0$", r"\1", name) for name in map(cells.text, cell) if name))
    if len(names) > MAX_SKILLS:
        raise cells.CellError(f"a question has over {MAX_SKILLS} skills. Keep its main ones.")
    return names or None
