"""The scores and test outcomes of a plain table of submissions."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

from hf_okt.core.errors import listing
from hf_okt.core.tables import cells
from hf_okt.core.tables.cells import CellError, shown
from hf_okt.core.tables.columns import plain_name
from hf_okt.core.tables.table import Table
from hf_okt.courses.course import Problem, TestCase
from hf_okt.courses.reader_parts.problems import MAX_TESTS

Outcomes: TypeAlias = list[int | None]
_UNJUDGED = re.compile(
    r"pending|queued|inqueue|waiting|running|judging|testing|unknown|skipped|notrun|(internal|system|judge)error"
)


def is_unjudged(cell: object) -> bool:
    """Whether a judge's verdict says nothing of the program."""
    return isinstance(cell, str) and bool(_UNJUDGED.fullmatch(plain_name(cell)))


def read_scores(
    table: Table, max_score: float | None, problems: Sequence[Table] = ()
) -> tuple[list[float | None], list[str]]:
    """Scores from 0 to 1, and warnings. Points go by the `max_score` of their row, their problem or the flag."""
    marks = cells.decimal_marks(table.cells("score"))
    given = table.parse("score", lambda cell: _score(cell, marks))
    most_points = max((score[0] for score in given if score and score[1] is None), default=0)
    # A table of problems may also give their weights in a course whose scores are shares.
    of_problem = _full_scores(problems) if most_points > 1 else {}
    rows = zip(table.numbers("max_score"), table.ids("problem"), strict=True)
    maximums = [of_problem.get(problem) if own is None else own for own, problem in rows]
    scores: list[float | None] = []
    for position, (score, own_maximum) in enumerate(zip(given, maximums, strict=True)):
        if score is None:
            scores.append(None)
            continue
        points, stated_maximum = score
        maximum = next(full for full in (stated_maximum, own_maximum, max_score, 1) if full is not None)
        if math.isclose(points, maximum):  # Sums of shares overshoot in their last digit.
            points = maximum
        if not (maximum > 0 and 0 <= points <= maximum):
            raise table.error(
                position,
                "score",
                f"{points:.12g} is not between 0 and {maximum:.12g}. If scores are points or out of 100, give the "
                "full score, as in --max_score 100, or in a column max_score, here or in a table of problems. "
                "Otherwise mend the cell.",
            )
        scores.append(points / maximum)
    if 0 < most_points <= 1 < max(filter(None, [*maximums, max_score]), default=1):
        return scores, [
            f"{table.name}: no score is above 1, yet each was divided by the full score. If they are shares already, "
            "leave out --max_score and set --columns max_score="
        ]
    return scores, []


def _full_scores(problems: Sequence[Table]) -> dict[str | None, float]:
    fulls: dict[str | None, float] = {}
    for table in problems:
        for position, (problem, full) in enumerate(zip(table.ids("problem"), table.numbers("max_score"), strict=True)):
            if full is not None and fulls.setdefault(problem, full) != full:
                raise table.error(position, "max_score", f"problem {problem!r} has two full scores. Keep one.")
    return fulls


def is_score(cell: object) -> bool:
    try:
        return _score(cell, {".", ","}) is not None
    except CellError:
        return False


def _score(cell: object, marks: set[str]) -> tuple[float, float | None] | None:
    """The points, and the full score if the cell itself says it."""
    if (passed := cells.verdict(cell)) is not None:
        return passed, 1
    if is_unjudged(cell):
        return None
    maximum: float | None = None
    try:
        if isinstance(cell, str) and cell.rstrip().endswith("%"):
            cell, maximum = cell.rstrip().removesuffix("%"), 100
        elif isinstance(cell, str) and cell.count("/") == 1 and all(map(cells.is_number, cell.split("/"))):
            cell, maximum = cell.partition("/")[0], cells.number(cell.partition("/")[2], marks)
        points = cells.number(cell, marks)
    except CellError as error:
        raise CellError(f"{error} 85%, 7/10, pass and fail also serve. To do without, set --columns score=") from None
    return None if points is None else (points, maximum)


def read_outcomes(table: Table, problems: dict[str, Problem]) -> tuple[list[Outcomes | None], dict[str, Problem]]:
    """Each row's outcomes in the order of its problem's tests, and the problems, with tests for those that had none."""
    rows = list(zip(map(str, table.ids("problem")), table.parse("tests", parse_outcomes), strict=True))
    problems = problems | _with_logged_tests(table, rows, problems)
    names = {problem.id: dict.fromkeys(test.name for test in problem.tests) for problem in problems.values()}
    aligned: list[Outcomes | None] = []
    for position, (problem, outcomes) in enumerate(rows):
        tests = names[problem]
        if isinstance(outcomes, dict):
            if unknown := [name for name in outcomes if name not in tests]:
                message = f"problem {problem!r} has no test {listing(unknown)}. Use its tests' names: {listing(tests)}."
                raise table.error(position, "tests", message)
            outcomes = [outcomes.get(name) for name in tests]
        if outcomes is not None and len(outcomes) != len(tests):
            raise table.error(
                position,
                "tests",
                f"{len(outcomes)} outcomes, but problem {problem!r} has {len(tests)} tests. "
                "Give one for each, with null for a test that was not run.",
            )
        aligned.append(list(outcomes) if outcomes else None)
    return aligned, problems


def _with_logged_tests(table: Table, rows: list[tuple[str, Any]], problems: dict[str, Problem]) -> dict[str, Problem]:
    """Name undefined tests as the outcomes do: by their names, sorted, or by their positions."""
    names: dict[str, set[str]] = {}
    lengths: dict[str, int] = {}
    for position, (problem, outcomes) in enumerate(rows):
        if not outcomes or problems[problem].tests:
            continue
        if isinstance(outcomes, dict):
            names.setdefault(problem, set()).update(outcomes)
        else:
            lengths.setdefault(problem, len(outcomes))
        if problem in names and problem in lengths:
            message = (
                f"problem {problem!r} has outcomes both by name and by position. Use one way, or define its tests."
            )
            raise table.error(position, "tests", message)
        if max(len(names.get(problem, ())), lengths.get(problem, 0)) > MAX_TESTS:
            raise table.error(position, "tests", f"problem {problem!r} has over {MAX_TESTS:,} tests. Keep fewer.")
    logged = {problem: sorted(found) for problem, found in names.items()}
    logged |= {problem: [str(number + 1) for number in range(length)] for problem, length in lengths.items()}
    return {
        problem: dataclasses.replace(problems[problem], tests=tuple(map(TestCase, found)))
        for problem, found in logged.items()
    }


def parse_outcomes(cell: object) -> Outcomes | dict[str, int | None] | None:
    given = cells.structure(cell)
    if isinstance(given, dict):
        # Tests not run are dropped, since Parquet gives each object the keys of all the others.
        outcomes = ((cells.verbatim(name).strip(), read_outcome(outcome)) for name, outcome in given.items())
        return {name: outcome for name, outcome in outcomes if outcome is not None}
    if isinstance(given, list):
        return [read_outcome(outcome) for outcome in given]
    if given is None:
        return None
    raise CellError(
        f'{shown(cell)} is not a list of outcomes. Write [1, 0, null] or {{"name": 1}}, '
        "or do without the column: --columns tests="
    )


def read_outcome(value: Any) -> int | None:
    if cells.is_absent(value) or value != value or is_unjudged(value):
        return None
    if value in (0, 1, "0", "1"):
        return int(value)
    if (passed := cells.verdict(value)) is None:
        raise CellError(f"{shown(value)} is not an outcome. Write 1 for passed, 0 for failed and null for not run.")
    return passed
