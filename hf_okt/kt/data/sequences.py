"""pyKT's CSV files, in which a row holds a student's answers, or a window of them, as lists joined by commas."""

from collections import defaultdict
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import MissingColumns, plain_name
from hf_okt.core.tables.guesses import guessed_skills
from hf_okt.core.tables.table import Source, Table, check_mapping, read_table
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import MAX_SKILLS, Interaction

_COLUMNS = {
    "student": ("uid",),
    "correct": ("responses",),
    "skill": ("concepts",),
    "question": ("questions",),
    "selectmasks": (),
    "is_repeat": (),
}
_PADDING = "-1"


def read_sequences(
    source: Source, arguments: DataArguments, name: str | None = None
) -> tuple[Table, dict[str, list[Interaction]]]:
    """A student's rows follow each other. Where windows overlap, `selectmasks` leaves out what an earlier one has."""
    options: dict[str, Any] = {"mapping": arguments.columns, "encoding": arguments.encoding, "name": name}
    table = read_table(source, _COLUMNS, ["student", "correct"], **options)
    if plain_name(table.found["correct"]) != "responses" and arguments.format != "sequences":
        raise MissingColumns(f"{table.name} has no column 'responses'.")
    check_mapping(arguments.columns, list(_COLUMNS), [table])
    table = table.without([None if student else "no student id" for student in table.text("student")])
    if "skill" not in table.found:
        table = table.warning(guessed_skills(table.unread))
    lists = {column: table.parse(column, _items) for column in table.found if column != "student"}
    logs: dict[Any, list[Interaction]] = defaultdict(list)
    for position, student in enumerate(table.whole_ids("student")):
        given = {column: items for column, own in lists.items() if (items := own[position])}
        length = len(given.get("correct", ()))
        for column, items in given.items():
            if len(items) != length:
                raise table.error(position, column, f"{len(items)} items, beside {length} responses. Mend the row.")
        for fields in zip(*given.values(), strict=True):
            answer = dict(zip(given, fields, strict=True))
            if _PADDING not in (answer["correct"], answer.get("selectmasks")):
                try:
                    _add(logs[student], answer)
                except cells.CellError as error:
                    raise table.error(position, "correct", error) from None
    return table, dict(logs)


def _items(cell: object) -> list[str] | None:
    if cells.is_absent(cell):
        return None
    return [cells.unrounded(item.strip()) for item in cells.verbatim(cell).split(",")]


def _add(log: list[Interaction], answer: dict[str, str]) -> None:
    if answer["correct"] not in ("0", "1"):
        raise cells.CellError(f"{cells.shown(answer['correct'])} is neither right nor wrong. Write 1, 0 or -1.")
    question = answer.get("question")
    skills = answer["skill"].split("_") if "skill" in answer else [question or ""]
    if log and answer.get("is_repeat") == "1" and not question:  # With ids, such rows are joined like any others.
        skills = [*log.pop().skills, *skills]
    skills = [skill for skill in dict.fromkeys(skills) if skill]
    if not 0 < len(skills) <= MAX_SKILLS:
        raise cells.CellError(f"an answer has no skill, or over {MAX_SKILLS}. Check the concepts or the questions.")
    log.append(Interaction(skills, question, int(answer["correct"])))
