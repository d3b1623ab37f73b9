"""What other events say of a submission: the compiler's errors, and grades that were given later."""

from collections.abc import Iterable
from typing import Any

from hf_okt.core.tables import cells
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Table
from hf_okt.courses.formats.progsnap2.links import Links
from hf_okt.courses.reader_parts.failures import COMPILE, error_in
from hf_okt.courses.reader_parts.outcomes import is_score

FEEDBACK_NAMES = {
    "compile_result": (),
    "compile_message_type": (),
    "compile_message_data": (),
    "intervention_category": (),
    "intervention_message": (),
}
_MESSAGES_KEPT = 20


def with_errors(
    table: Table, events: Table, kinds: list[str | None], links: Links, runs: Iterable[tuple[int, int | None]]
) -> Table:
    """A compile error comes before a run that timed out or crashed."""
    errors: list[str | None] = [None] * len(table)
    messages: list[dict[str, None]] = [{} for _ in errors]
    results, compiled = events.parse("execution_result", error_in), events.cells("compile_result")
    for position, owner in runs:
        if owner is not None:
            errors[owner] = errors[owner] or results[position]
    said = zip(events.cells("compile_message_data"), events.cells("compile_message_type"), strict=True)
    for position, (kind, (data, category)) in enumerate(zip(kinds, said, strict=True)):
        if kind == "compile.error" or (kind == "compile" and plain_name(compiled[position]) == "error"):
            for owner in links.about(position):
                errors[owner] = COMPILE
                if (data or category) and len(messages[owner]) < _MESSAGES_KEPT:
                    messages[owner][str(data or category)] = None
    if any(errors):
        table = table.having("error", errors, "the Compile events and ExecutionResult")
    if any(messages):
        table = table.having("message", ["\n".join(own) or None for own in messages], "the Compile.Error events")
    return table


def grades(events: Table, kinds: list[str | None], links: Links) -> dict[int, tuple[int, Any]]:
    """For each owner, the position and the value of its last grade. VPL logs them as `Feedback.Grade`."""
    columns = map(events.cells, ("intervention_category", "score", "intervention_message"))
    found = {}
    for position, (kind, category, score, message) in enumerate(zip(kinds, *columns, strict=True)):
        if kind == "feedback.grade" or (category and plain_name(category) == "earnedgrade"):
            grade = message if cells.is_absent(score) else score
            if is_score(grade) and (owners := links.about(position)):
                found[owners[-1]] = position, grade
    return found
