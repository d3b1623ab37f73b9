"""A log with one row for each answer: student, skill or question, correct, and optionally a time."""

import re
from collections import Counter, defaultdict
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import MissingColumns, plain_name
from hf_okt.core.tables.guesses import ORDER_OF_ROWS, guessed_order, guessed_skills, similar_ids
from hf_okt.core.tables.summaries import without_summaries
from hf_okt.core.tables.table import Source, Table, check_mapping, read_table
from hf_okt.core.tables.times import with_times
from hf_okt.courses.course import ORDER
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import MAX_SKILLS, SKILL_SEPARATOR, Interaction, merged

_COLUMNS = {
    "student": ("student_id", "user_id", "user", "uid", "Anon Student Id", "SubjectID"),
    "skill": (
        "skill_id",
        "skills",
        "skill_name",
        "kc",
        "concept",
        "concept_id",
        "concepts",
        "KC (Default)",
        "objective_id",
        "learning_objective",
        "knowledge_component",
    ),
    "question": ("question_id", "problem", "problem_id", "item", "item_id", "exercise"),
    "correct": ("is_correct", "correctness", "answered_correctly", "Correct First Attempt", "outcome"),
    "time": (
        "timestamp",
        "order_id",
        "start_time",
        "date",
        "date_answered",
        "answered_at",
        "datetime",
        "created_at",
        "submitted_at",
    ),
}
_JOINED_NUMBERS = re.compile(r"\d+([_;|, ] ?\d+)+")
_BETWEEN_NUMBERS = re.compile(r"\D+")
_BETWEEN_NAMES = re.compile(rf"{SKILL_SEPARATOR}|(?<=\S)[;|](?=\S)")
_NO_QUESTION = -1
"""Riiid's answer to a lecture."""


def read_long_table(source: Source, arguments: DataArguments, name: str | None = None) -> Table:
    options: dict[str, Any] = {"mapping": arguments.columns, "encoding": arguments.encoding, "name": name}
    table = read_table(source, _COLUMNS, ["student", "correct"], **options)
    if not {"skill", "question"} & table.found.keys():
        raise MissingColumns(f"{table.name} has no column 'skill' or 'question'. Name one with --columns skill=NAME.")
    check_mapping(arguments.columns, list(_COLUMNS), [table])
    return table


def cleaned(table: Table, source: Source, arguments: DataArguments) -> Table:
    """Without totals and copied rows, and without a time that tells nothing. It warns of what it has to guess."""
    table = without_summaries(table, ["student"], ["skill", "question"])
    times = (None if cells.is_absent(time) else str(time) for time in table.cells("time"))
    moments = Counter(pair for pair in zip(table.text("student"), times, strict=True) if all(pair))
    if moments and len(moments) == len({student for student, _ in moments}) < moments.total():
        column = table.found["time"]
        table = table.lacking("time").warning(f"{column!r} is the same in all rows of a student, so it is no time.")
    if not moments or "time" not in table.found:
        table = table.warning(guessed_order(ORDER_OF_ROWS, table.unread))
    elif len(moments) < moments.total():
        table = _without_copies(table, source, arguments)
    if "skill" not in table.found:
        table = table.warning(guessed_skills(table.unread))
    return table


def _without_copies(table: Table, source: Source, arguments: DataArguments) -> Table:
    """A row that differs in any column, such as an id that is not read, is another answer at the same time."""
    rows = [tuple(map(str, row)) for row in zip(*map(table.cells, table.found), strict=True)]
    if len(set(rows)) == len(rows):
        return table
    if others := {f"other {plain_name(name)}": [name] for name in table.unread if plain_name(name)}:
        rest = read_table(source, others, [], encoding=arguments.encoding, repeated=list(others))
        beside = {number: own for number, *own in zip(rest.row_numbers, *map(rest.cells, rest.found), strict=True)}
        rows = [(*row, str(beside.get(number, number))) for row, number in zip(rows, table.row_numbers, strict=True)]
    first: dict[tuple[str, ...], int] = {}
    copies = [first.setdefault(row, position) != position for position, row in enumerate(rows)]
    return table.without(["a copy of an earlier row" if is_copy else None for is_copy in copies])


def logs_of(table: Table, arguments: DataArguments) -> tuple[Table, dict[str, list[Interaction]]]:
    """The table, and each student's rows by time. Equal times are ties. Without times, the file gives the order."""
    students, questions, answers = table.whole_ids("student"), table.whole_ids("question"), _answers(table)
    skills = table.parse("skill", _skills) if "skill" in table.found else [name and [name] for name in questions]
    dates = arguments.date_format, arguments.date_order
    table = with_times(table, "time", *dates, are_numbers=arguments.time_kind == ORDER)
    times = table.cells("time")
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
    names = {"student": students, "question": questions}
    if "skill" in table.found:
        names["skill"] = [skill for own in skills for skill in own or ()]
    table = table.warning(*(warning for kind, own in names.items() for warning in similar_ids(kind, own)))
    return table.skipping(reasons), dict(logs)


def _answers(table: Table) -> list[int | None]:
    answers = table.parse("correct", _answer)
    if _NO_QUESTION in answers and 0 not in answers:
        message = "-1 marks a row that is no question, yet no answer is 0. If -1 is a wrong answer, write 0 for it."
        raise table.error(answers.index(_NO_QUESTION), "correct", message)
    return [None if answer == _NO_QUESTION else answer for answer in answers]


def _answer(cell: Any) -> int | None:
    if cells.is_absent(cell):
        return None
    if (verdict := cells.verdict(cell)) is not None:
        return verdict
    if cells.is_number(cell) and (number := float(str(cell).replace(",", "."))) in (0, 1, _NO_QUESTION):
        return int(number)
    raise cells.CellError(f"{cells.shown(cell)} is neither right nor wrong. Write 1 or 0, or true or false.")


def _skills(cell: Any) -> list[str] | None:
    """Several are a list, or are joined by `~~`, `;` or `|`. Numbers may also be joined by `_`, `,` or a space."""
    if isinstance(cell, str) and cell.strip()[:1] + cell.strip()[-1:] == "[]":
        cell = cells.structure(cell)
    if not isinstance(cell, list | tuple):
        text = re.sub(r"^(\d+),0$", r"\1", cells.unrounded(cells.text(cell)) or "")
        cell = (_BETWEEN_NUMBERS if _JOINED_NUMBERS.fullmatch(text) else _BETWEEN_NAMES).split(text)
    # pandas writes 7 as 7.0 in a column with gaps.
    names = list(dict.fromkeys(re.sub(r"^(\d+)\.0$", r"\1", name) for name in map(cells.text, cell) if name))
    if len(names) > MAX_SKILLS:
        raise cells.CellError(f"a question has over {MAX_SKILLS} skills. Keep its main ones.")
    return names or None
