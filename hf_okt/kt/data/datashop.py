"""DataShop's exports of student steps and of transactions. What counts is the first attempt at each step."""

import re
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import MissingColumns, plain_name
from hf_okt.core.tables.guesses import similar_ids
from hf_okt.core.tables.table import Source, Table, check_mapping, read_table
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import SKILL_SEPARATOR

_COLUMNS = {
    "student": ("Anon Student Id",),
    "correct": ("First Attempt", "Outcome"),
    "time": ("First Transaction Time",),
    "question": ("Step Name",),
    "problem_name": (),
    "attempt_at_step": (),
}
_MODEL = re.compile(r"KC ?\(.+\)", re.IGNORECASE)
_TRIVIAL_MODELS = ("kc(singlekc)", "kc(uniquestep)")
_ASKED_FOR_HELP = re.compile(r".*hint.*|bug", re.IGNORECASE)


def read_datashop(source: Source, arguments: DataArguments, name: str | None = None) -> Table:
    """A table with the columns of a long one. Raises `MissingColumns` for a table of another kind."""
    options: dict[str, Any] = {"mapping": arguments.columns, "encoding": arguments.encoding, "name": name}
    table = read_table(source, _COLUMNS, ["student", "correct", "problem_name", "question"], **options)
    if "attempt_at_step" not in table.found and plain_name(table.found["correct"]) != "firstattempt":
        raise MissingColumns(f"{table.name} has no column 'First Attempt' or 'Attempt At Step'. Export it again.")
    models = [model for model in dict.fromkeys(table.unread) if _MODEL.fullmatch(model)]
    models.sort(key=lambda model: (plain_name(model) != "kc(default)", plain_name(model) in _TRIVIAL_MODELS))
    # Transactions repeat a model's column once for each skill of a step.
    table = read_table(source, _COLUMNS | {"skill": models}, ["student"], repeated=["skill"], **options)
    check_mapping(arguments.columns, [*_COLUMNS, "skill"], [table])
    if "attempt_at_step" in table.found:
        attempts = table.numbers("attempt_at_step")
        table = table.without([None if attempt == 1 else "not the first attempt at a step" for attempt in attempts])
    steps = zip(table.ids("problem_name"), table.ids("question"), strict=True)
    table = table.warning(*similar_ids("problem", table.ids("problem_name")))
    origin = f"{table.found['problem_name']} and {table.found['question']}"
    table = table.having("question", [f"{problem}/{step}" for problem, step in steps], origin)
    if parts := [column for column in table.found if column.startswith("skill")]:
        skills = [SKILL_SEPARATOR.join(filter(None, own)) for own in zip(*map(table.text, parts), strict=True)]
        table = table.having("skill", skills).lacking(*parts[1:])
    return table.having("correct", table.parse("correct", _outcome)).lacking("problem_name", "attempt_at_step")


def _outcome(cell: object) -> object:
    """A hint is a wrong first attempt. An outcome such as STUDY is no answer."""
    if cells.is_number(cell):
        return cell
    return 0 if _ASKED_FOR_HELP.fullmatch(str(cell).strip()) else cells.verdict(cell)
