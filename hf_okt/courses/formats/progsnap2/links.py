"""Which submission a run, a compiler's message or a grade belongs to."""

from collections.abc import Iterator
from typing import Any

from hf_okt.core.errors import listing
from hf_okt.core.tables.table import Table

_GENERATIONS = 3
"""From a Run.Test by a Run.Program and a Compile to their Submit."""


class Links:
    """`chosen` are the positions of the submissions among the events. An owner is a position in that list."""

    def __init__(self, events: Table, kinds: list[str | None], chosen: list[int]) -> None:
        self._events, self._kinds, self._chosen = events, kinds, chosen
        self._students = events.text("student")
        own_column = "event_id" if "event_id" in events.found else "submission"
        columns = (own_column, "execution_id", "parent_event_id", "code_state_id")
        ids, self._executions, self._parents, self._states = (events.parse(column, _whole) for column in columns)
        self._by_id, self._by_execution, self._by_state = map(self._index, (ids, self._executions, self._states))
        referred = set(filter(None, self._parents))
        self._parent_at: dict[tuple[Any, Any], int | None] = {}
        for position, key in enumerate(zip(self._students, ids, strict=True)):
            if key[1] in referred:
                self._parent_at[key] = None if key in self._parent_at else position

    def runs(self) -> Iterator[tuple[int, int | None]]:
        """Each run's position and its owner: by its ExecutionID, else by its parents."""
        for kind in ("run.program", "run.test"):
            for position in (position for position, given in enumerate(self._kinds) if given == kind):
                owners, execution = self._owners(position), self._executions[position]
                if len(owners) > 1 and kind == "run.test":
                    rows = listing(self._events.row_numbers[self._chosen[owner]] for owner in owners)
                    message = f"this test run fits the submissions of the rows {rows}. Give each an id of its own."
                    raise self._events.error(position, "execution_id" if execution else "parent_event_id", message)
                if owners and execution and kind == "run.program":
                    self._by_execution.setdefault((self._students[position], execution), owners)
                yield position, owners[0] if len(owners) == 1 else None

    def about(self, position: int) -> list[int]:
        """The owners of an event that is about a program: as for a run, else all that have its CodeStateID."""
        return self._owners(position) or self._by_state.get((self._students[position], self._states[position]), [])

    def _index(self, names: list[str | None]) -> dict[tuple[Any, Any], list[int]]:
        index: dict[tuple[Any, Any], list[int]] = {}
        for owner, position in enumerate(self._chosen):
            if names[position]:
                index.setdefault((self._students[position], names[position]), []).append(owner)
        return index

    def _owners(self, position: int, steps: int = _GENERATIONS) -> list[int]:
        student = self._students[position]
        parent = student, self._parents[position]
        if owners := self._by_execution.get((student, self._executions[position])) or self._by_id.get(parent):
            return owners
        above = self._parent_at.get(parent)
        return self._owners(above, steps - 1) if above is not None and steps > 1 else []


def _whole(name: object) -> str:
    """pandas writes 7.0 for 7 in a column that has gaps."""
    return str(name).strip().removesuffix(".0")
