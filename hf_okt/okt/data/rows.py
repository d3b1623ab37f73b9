"""A course as rows of a `Dataset`. A row describes its own problem, and never copies its history."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from datasets import ClassLabel, Dataset, Features, Sequence, Value

from hf_okt.core.errors import UserError
from hf_okt.courses.course import SUBMISSION_COLUMNS
from hf_okt.courses.history import Submission, submissions_of
from hf_okt.courses.problems import ProblemView
from hf_okt.courses.queries import Histories, Query, QuerySettings

Row = Mapping[str, Any]
Splits: TypeAlias = Dataset | Mapping[str, Dataset]

_EDIT_THE_SCORE = "A model learns from `score` and `tests`, never from `label`: edit those, or choose a label_type."
_EDIT_ALL_ALIKE = (
    "Rows of one problem describe it differently. Edit them alike in every split, or give each its own id."
)
PROBLEM_COLUMNS = ("statement", "language", "starter", "test_cases")
LABELS = {
    "raw": Value("float64"),
    "binary": ClassLabel(names=["fail", "pass"]),
    "ternary": ClassLabel(names=["none", "some", "all"]),
}


def row_features(label_type: str) -> Features:
    text = Value("string")
    return Features(
        submission=text,
        student=text,
        problem=text,
        code=Value("large_string"),
        time=Value("float64"),
        score=Value("float64"),
        tests=Sequence(Value("int8")),
        embedding=Sequence(Value("float32")),
        term=text,
        order_scope=text,
        error=text,
        message=text,
        label=LABELS[label_type],
        max_history=Value("int32"),
        time_kind=text,
        statement=Value("large_string"),
        language=text,
        starter=Value("large_string"),
        test_cases=[{"name": text, "key": Value("int64"), "input": text, "expected": text}],
    )


def to_rows(submissions: pd.DataFrame, problems: Mapping[str, ProblemView], settings: QuerySettings) -> pa.Table:
    """Join submissions to their problems."""
    schema = row_features(settings.label_type).arrow_schema
    score = submissions["score"].to_numpy(float)
    columns = {name: pa.array(submissions[name], schema.field(name).type) for name in SUBMISSION_COLUMNS}
    columns["label"] = pa.array(_label(score, settings.label_type), schema.field("label").type, mask=np.isnan(score))
    columns["max_history"] = pa.array(np.full(len(score), min(settings.max_history, 2**31 - 1), np.int32))
    columns["time_kind"] = pa.repeat(settings.time_kind, len(score))
    positions, ids = pd.factorize(submissions["problem"])
    for name in PROBLEM_COLUMNS:
        values = [getattr(problems[problem], name) for problem in ids]
        columns[name] = pa.array(values, schema.field(name).type).take(positions)
    return pa.table(columns, schema=schema)


def _label(score: Any, label_type: str) -> Any:
    some, full = np.greater(score, 0).astype(int), np.equal(score, 1).astype(int)
    return {"raw": score, "binary": full, "ternary": some + full}[label_type]


def by_split(course: Splits) -> Mapping[str, Dataset]:
    return course if isinstance(course, Mapping) else {"train": course}


def histories_of(course: Splits) -> Histories:
    """Of the rows as they are now, so that the edits of `dataset.map` count."""
    submissions: list[Submission] = []
    problems: dict[str, ProblemView] = {}
    for rows in by_split(course).values():
        table = rows.with_format("arrow")[:]
        given = {name: table[name].to_pylist() for name in SUBMISSION_COLUMNS if name in table.column_names}
        submissions += submissions_of(pd.DataFrame(given, columns=SUBMISSION_COLUMNS, dtype=object))
        for problem in _problems_of(table):
            if vars(problems.setdefault(problem.id, problem)) != vars(problem):
                raise UserError(_EDIT_ALL_ALIKE)
    rows = next(filter(len, by_split(course).values())).with_format(None)
    label_type = next((name for name, feature in LABELS.items() if feature == rows.features["label"]), None)
    if label_type is None:
        raise UserError(f"The column `label` has been edited. {_EDIT_THE_SCORE}")
    settings = QuerySettings(label_type, rows[0]["max_history"], rows[0].get("time_kind", QuerySettings.time_kind))
    return Histories(submissions, problems, settings)


def _problems_of(table: pa.Table) -> list[ProblemView]:
    _, firsts, numbers = np.unique(table["problem"].to_pylist(), return_index=True, return_inverse=True)
    if not all(table[name].take(firsts[numbers]).equals(table[name]) for name in PROBLEM_COLUMNS):
        raise UserError(_EDIT_ALL_ALIKE)
    return [ProblemView(*row.values()) for row in table.select(["problem", *PROBLEM_COLUMNS]).take(firsts).to_pylist()]


def check_unedited(row: Row, query: Query) -> None:
    """Refuse a row that says otherwise than the course in which a collator has looked it up."""
    known = {name: getattr(query.actual, name) for name in SUBMISSION_COLUMNS}
    known |= {name: getattr(query.problem, name) for name in PROBLEM_COLUMNS}
    if edited := [name for name in known if name in row and not _is_same(row[name], known[name])]:
        raise UserError(
            f"Submission {query.submission!r} has another `{edited[0]}` in this row than in the collator's course. "
            "Map the whole DatasetDict, and make the collator from the result."
        )
    score = known["score"]
    if "label" in row and score is not None and not _is_same(row["label"], _label(score, query.settings.label_type)):
        warnings.warn(
            f"Some rows have a `label` that does not follow from their `score`. {_EDIT_THE_SCORE}", stacklevel=1
        )


def _is_same(given: Any, known: Any) -> bool:
    if isinstance(known, np.ndarray):
        return given is not None and np.array_equal(np.asarray(given, np.float32), known)
    return _is_formatted(given) or given == known


def _is_formatted(value: Any) -> bool:
    """Formats such as torch's round numbers and fill in missing ones, so their values cannot be compared."""
    if isinstance(value, list | dict):
        return any(map(_is_formatted, value.values() if isinstance(value, dict) else value))
    return hasattr(value, "dtype") and not isinstance(value, str)
