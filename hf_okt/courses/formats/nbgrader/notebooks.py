"""The exercises of a notebook, as nbgrader's metadata marks them."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from hf_okt.core.io.archives import Files, decode
from hf_okt.core.tables.sheet import check_size
from hf_okt.courses.reader_parts.failures import error_in


@dataclass
class Exercise:
    """A solution cell of code, with any that follow it before a cell is graded. It bears the first one's id."""

    name: str
    statement: str
    language: str | None
    solutions: dict[str, str] = field(default_factory=dict)
    graded: list[str] = field(default_factory=list)
    """The ids of its test cells, and of a solution cell that is graded by hand."""
    error: str | None = None
    message: str | None = None

    @property
    def code(self) -> str:
        return "\n\n".join(self.solutions.values())


def read_notebook(files: Files, name: str, encoding: str) -> list[Exercise]:
    """No exercises for a notebook that a student has damaged."""
    files.check_inside(name, "")
    check_size(files.size(name), f"{files.path}: {name}")
    try:
        return _exercises(json.loads(decode(files[name], encoding, name).removeprefix("\ufeff")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _exercises(notebook: Any) -> list[Exercise]:
    language = _text(notebook.get("metadata", {}).get("kernelspec", {}).get("language", "")).lower() or None
    exercises: dict[str, Exercise] = {}
    current: Exercise | None = None
    prose: list[str] = []
    for cell in notebook["cells"]:
        marks, source = cell.get("metadata", {}).get("nbgrader") or {}, _text(cell["source"])
        name = _text(marks.get("grade_id", "")).strip()
        if cell["cell_type"] != "code":
            # The text above a written answer is that answer's question.
            prose = [] if marks.get("solution") else [*prose, source]
            continue
        if name and marks.get("solution"):
            if current is None or current.graded:
                current = exercises.setdefault(name, Exercise(name, "", language))
            current.statement, prose = "\n\n".join([current.statement, *prose]).strip(), []
            current.solutions[name] = source
        if current and name and marks.get("grade"):
            current.graded.append(name)
            prose = []
        if current and name and not current.message:
            _note_error(current, cell.get("outputs") or ())
    return list(exercises.values())


def _note_error(exercise: Exercise, outputs: Any) -> None:
    if raised := next((output for output in outputs if output.get("output_type") == "error"), None):
        kind = _text(raised["ename"])
        exercise.error = error_in("timed out" if kind == "CellTimeoutError" else kind)
        exercise.message = re.sub(r"\x1b\[[0-9;]*m", "", f"{kind}: {_text(raised['evalue'])}")


def _text(source: Any) -> str:
    return "".join(source).encode(errors="replace").decode()
