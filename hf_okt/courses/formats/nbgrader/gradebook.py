"""The grades of nbgrader's database. It holds those of one attempt for each student and assignment."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from hf_okt.core.errors import UserError
from hf_okt.core.io.archives import Files
from hf_okt.core.tables.table import Table, read_table
from hf_okt.core.tables.times import read_times

GRADEBOOK = "gradebook.db"
_TABLES = {
    "assignment": ("id", "name"),
    "notebook": ("id", "name"),
    "base_cell": ("id", "name"),
    "grade_cells": ("id", "max_score"),
    "submitted_assignment": ("id", "assignment_id", "student_id", "timestamp"),
    "submitted_notebook": ("id", "assignment_id", "notebook_id"),
    "grade": ("notebook_id", "cell_id", "auto_score", "manual_score"),
}
_NUMBERS = ("max_score", "auto_score", "manual_score")


class Grade(NamedTuple):
    points: float
    full: float
    outcome: int | None


class Gradebook(dict[tuple[str, str], dict[float | None, dict[str, Grade]]]):
    """For each student and `assignment/notebook`, and the time of the graded attempt, each cell's grade."""

    def grades(self, student: str, notebook: str, time: float | None, is_collected: bool) -> dict[str, Grade]:
        """Where a time is missing, the attempt that was collected into `submitted/` is the graded one."""
        for graded_at, grades in self.get((student, notebook), {}).items():
            if is_collected if time is None or graded_at is None else abs(time - graded_at) < 1:
                return grades
        return {}


def read_gradebook(files: Files) -> Gradebook:
    gradebook: dict[Any, Any] = defaultdict(lambda: defaultdict(dict))
    for name in [name for name in files if f"/{name}".endswith(f"/{GRADEBOOK}") and "submitted/" not in name]:
        files.open_database(name)
        folder = name.removesuffix(GRADEBOOK)
        if f"{folder}grade.csv" not in files:
            continue
        if missing := [table for table in _TABLES if f"{folder}{table}.csv" not in files]:
            raise UserError(f"{files.path}: {name} has no table {missing[0]}. Run `nbgrader db upgrade` on a copy.")
        rows = {table: _rows(files, f"{folder}{table}.csv", columns) for table, columns in _TABLES.items()}
        by_id = {table: {row[0]: row[1:] for row in own} for table, own in rows.items()}
        try:
            for submitted, cell, automatic, manual in rows["grade"]:
                points = automatic if manual is None else manual
                if cell in by_id["grade_cells"] and points is not None:
                    attempt, notebook = by_id["submitted_notebook"][submitted]
                    assignment, student, time = by_id["submitted_assignment"][attempt]
                    path = f"{by_id['assignment'][assignment][0]}/{by_id['notebook'][notebook][0]}"
                    grade = _grade(points, by_id["grade_cells"][cell][0] or 0)
                    gradebook[student, path][time][by_id["base_cell"][cell][0]] = grade
        except KeyError as error:
            raise UserError(f"{files.path}: {name} refers to a row {error} that it lacks. Restore a backup.") from None
    return Gradebook(gradebook)


def _grade(points: float, full: float) -> Grade:
    """A test that is worth nothing scores 0 whether it passes or fails."""
    outcome = int(points >= full or math.isclose(points, full)) if full > 0 else None
    return Grade(min(max(points, 0), full), full, outcome)


def _rows(files: Files, name: str, columns: tuple[str, ...]) -> list[tuple[Any, ...]]:
    table = read_table(files.source(name), dict.fromkeys(columns, ()), columns)
    return list(zip(*(_values(table, column) for column in columns), strict=True))


def _values(table: Table, column: str) -> list[Any]:
    if column == "timestamp":
        return read_times(table, column)
    return table.numbers(column) if column in _NUMBERS else table.text(column)
