"""Find the submissions among a main table's events, and give each the outcomes of its test runs."""

from collections.abc import Iterator
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Table
from hf_okt.courses.reader_parts.outcomes import read_scores

EVENT_NAMES = {
    "student": ("subject_id",),
    "problem": ("problem_id",),
    "assignment_id": (),
    "term": ("term_id",),
    "event_type": (),
    "event_id": (),
    "parent_event_id": (),
    "execution_id": (),
    "submission": (),
    "code": ("x_code_state", "x_code"),
    "code_state_id": (),
    "code_state_section": (),
    "tool_instances": (),
    "time": ("server_timestamp",),
    "server_timezone": (),
    "client_timestamp": (),
    "client_timezone": (),
    "order": (),
    "attempt": (),
    "score": ("correct", "x_score", "x_correct"),
    "max_score": ("x_max_score",),
    "test_id": (),
    "execution_result": (),
}
_RESULTS = {"success": 1, "testfailed": 0, "error": 0, "timeout": 0}
_NO_SUBMISSION = "an event that is not a submission"
_GENERATIONS = 3
"""From a Run.Test by a Run.Program and a Compile to their Submit."""


def submissions_among(events: Table) -> Table:
    """One row for each submission, with `tests`. An event that adds nothing to one is skipped."""
    kinds = events.parse("event_type", lambda cell: cells.verbatim(cell).strip().lower())
    chosen, described = _chosen(events, kinds)
    reasons: list[str | None] = [_NO_SUBMISSION] * len(events)
    scores = events.cells("score")
    own_scores = [None if kinds[position] == "run.test" else scores[position] for position in chosen]
    tests: list[dict[str, int | None] | None] = [None] * len(chosen)
    names, results = events.whole_ids("test_id"), _results(events, kinds)
    for position, owner in _runs(events, kinds, chosen):
        if kinds[position] == "run.program":
            if owner is not None and cells.is_absent(own_scores[owner]) and not cells.is_absent(scores[position]):
                own_scores[owner], reasons[position] = scores[position], None
        elif owner is None or not (name := names[position]):
            reasons[position] = "a test run of no submission" if owner is None else "a test run without a TestID"
        else:
            reasons[position] = None
            outcomes = tests[owner] = tests[owner] or {}
            if outcomes.get(name) != 0 and results[position] is not None:  # Run twice, a test must pass twice.
                outcomes[name] = results[position]
    for position in chosen:
        reasons[position] = None
    table = events.skipping(reasons).take(chosen)
    passed_over = {kind for kind, reason in zip(kinds, reasons, strict=True) if reason and kind and "submi" in kind}
    if passed_over:
        table = table.warning(f"{events.name}: events of the kinds {listing(sorted(passed_over))} are not submissions.")
    if "run.test" in kinds and not any(tests):
        table = table.warning(
            f"{events.name}: its Run.Test events give no outcomes. Each needs a TestID, an ExecutionResult, and the "
            "ExecutionID of its submission or that as its ParentEventID."
        )
    table = table.having("event_type", table.cells("event_type"), f"{table.found['event_type']} ({described})")
    table = table.having("score", own_scores) if "score" in table.found else table
    return table.having("tests", tests, "the Run.Test events") if any(tests) else table


def _chosen(events: Table, kinds: list[str | None]) -> tuple[list[int], str]:
    """The positions of the submissions, and the words for their kind of event."""
    submit_kinds = {kind for kind in set(kinds) if kind and kind.replace("-", ".").rpartition(".")[2] == "submit"}
    if submit_kinds:
        chosen = [position for position, kind in enumerate(kinds) if kind in submit_kinds]
        spelled = events.text("event_type")
        return chosen, ", ".join(sorted({str(spelled[position]) for position in chosen}))
    runs = [position for position, kind in enumerate(kinds) if kind == "run.program"]
    scores = events.cells("score")
    if scored := [position for position in runs if not cells.is_absent(scores[position])]:
        return scored, "Run.Program with a score"
    executions: dict[tuple[Any, Any], int] = {}
    for position, key in enumerate(zip(events.text("student"), events.text("execution_id"), strict=True)):
        if kinds[position] == "run.test" and key[1]:
            executions.setdefault(key, position)
    if executions:
        return list(executions.values()), "Run.Test, by ExecutionID"
    if runs:
        return runs, "Run.Program"
    present = listing(sorted(set(filter(None, events.text("event_type"))))) or "empty cells"
    raise UserError(
        f"{events.name} has no Submit, Run.Program or Run.Test event, only {present}. "
        "Rename the kind that stands for a submission to Submit."
    )


def _runs(events: Table, kinds: list[str | None], chosen: list[int]) -> Iterator[tuple[int, int | None]]:
    """Each run's position, and which of the submissions it belongs to: by its ExecutionID, else by its parents."""
    students = events.text("student")
    own_column = "event_id" if "event_id" in events.found else "submission"
    ids, executions, parents = (events.parse(each, _whole) for each in (own_column, "execution_id", "parent_event_id"))
    by_execution: dict[tuple[Any, Any], list[int]] = {}
    by_id: dict[tuple[Any, Any], list[int]] = {}
    for owner, position in enumerate(chosen):
        for index, names in ((by_execution, executions), (by_id, ids)):
            if names[position]:
                index.setdefault((students[position], names[position]), []).append(owner)
    referred = set(filter(None, parents))
    parent_at: dict[tuple[Any, Any], int | None] = {}
    for position, key in enumerate(zip(students, ids, strict=True)):
        if key[1] in referred:
            parent_at[key] = None if key in parent_at else position

    def owners_of(position: int, steps: int = _GENERATIONS) -> list[int]:
        parent = students[position], parents[position]
        if owners := by_execution.get((students[position], executions[position])) or by_id.get(parent):
            return owners
        above = parent_at.get(parent)
        return owners_of(above, steps - 1) if above is not None and steps > 1 else []

    for kind in ("run.program", "run.test"):
        for position in (position for position, given in enumerate(kinds) if given == kind):
            owners = owners_of(position)
            if len(owners) > 1 and kind == "run.test":
                rows = listing(events.row_numbers[chosen[owner]] for owner in owners)
                message = f"this test run fits the submissions of the rows {rows}. Give each an id of its own."
                raise events.error(position, "execution_id" if executions[position] else "parent_event_id", message)
            if owners and executions[position] and kind == "run.program":
                by_execution.setdefault((students[position], executions[position]), owners)
            yield position, owners[0] if len(owners) == 1 else None


def _whole(name: object) -> str:
    """pandas writes 7.0 for 7 in a column that has gaps."""
    return str(name).strip().removesuffix(".0")


def _results(events: Table, kinds: list[str | None]) -> list[int | None]:
    """Each test run's outcome: its ExecutionResult, else whether it has the full score."""
    results: list[int | None] = [None] * len(events)
    given = events.cells("execution_result")
    unstated = []
    known: dict[str, int] = {}
    for position, kind in enumerate(kinds):
        if kind != "run.test":
            continue
        if cells.is_absent(given[position]):
            unstated.append(position)
            continue
        word = str(given[position])
        try:
            results[position] = known[word] if word in known else known.setdefault(word, _outcome(word))
        except CellError as error:
            raise events.error(position, "execution_result", error) from None
    scored = events.take(unstated)
    points = scored.parse("score", lambda cell: cells.number(cell, {".", ","}) if cells.is_number(cell) else None)
    for position, given_points, full in zip(unstated, points, scored.numbers("max_score"), strict=True):
        if given_points and given_points > 1 and full is None:
            message = f"a test scores {given_points:g} of an unknown full score. Add ExecutionResult or X-MaxScore."
            raise events.error(position, "score", message)
    for position, score in zip(unstated, read_scores(scored, None)[0], strict=True):
        results[position] = None if score is None else int(score == 1)
    return results


def _outcome(word: str) -> int:
    if (outcome := _RESULTS.get(plain_name(word), cells.verdict(word))) is None:
        raise CellError(f"{shown(word)} is not a test's result. Write Success, TestFailed, Error or Timeout.")
    return outcome
