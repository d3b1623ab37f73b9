"""A course as rows of a `Dataset`. A row describes its own problem, and never copies its history."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from datasets import ClassLabel, Features, Sequence, Value

from hf_okt.courses.course import SUBMISSION_COLUMNS, Problem

# Every row repeats its problem's tests, so only their beginnings are kept. Their keys cover the whole text.
TEST_TEXT_CHARACTERS = 200
PROBLEM_COLUMNS = ("statement", "language", "starter", "test_cases")
LABELS = {
    "raw": Value("float64"),
    "binary": ClassLabel(names=["fail", "pass"]),
    "ternary": ClassLabel(names=["none", "some", "all"]),
}


def key_of(*content: object) -> int:
    """What a model knows a problem or a test by: a hash of its content, small enough for any reader of JSON."""
    return int(hashlib.sha256(json.dumps(content).encode()).hexdigest()[:13], 16) + 1


def describe(problem: Problem) -> dict[str, Any]:
    """The `PROBLEM_COLUMNS` of a problem's rows."""
    test_cases = [
        {
            "name": test.name,
            "key": key_of(problem.statement, test.name, test.input, test.expected),
            "input": test.input and test.input[:TEST_TEXT_CHARACTERS],
            "expected": test.expected and test.expected[:TEST_TEXT_CHARACTERS],
        }
        for test in problem.tests
    ]
    return dict(zip(PROBLEM_COLUMNS, (problem.statement, problem.language, problem.starter, test_cases), strict=True))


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
        statement=Value("large_string"),
        language=text,
        starter=Value("large_string"),
        test_cases=[{"name": text, "key": Value("int64"), "input": text, "expected": text}],
    )


def label_type_of(features: Features) -> str:
    return next(name for name, feature in LABELS.items() if feature == features["label"])


def to_rows(
    submissions: pd.DataFrame, problems: Mapping[str, Mapping[str, Any]], label_type: str, max_history: int
) -> pa.Table:
    """Join submissions to their described problems."""
    schema = row_features(label_type).arrow_schema
    score = submissions["score"].to_numpy(float)
    label = {"raw": score, "binary": (score == 1) * 1, "ternary": (score > 0) * 1 + (score == 1)}[label_type]
    columns = {name: pa.array(submissions[name], schema.field(name).type) for name in SUBMISSION_COLUMNS}
    columns["label"] = pa.array(label, schema.field("label").type, mask=np.isnan(score))
    columns["max_history"] = pa.array(np.full(len(score), min(max_history, 2**31 - 1), np.int32))
    positions, ids = pd.factorize(submissions["problem"])
    for name in PROBLEM_COLUMNS:
        columns[name] = pa.array([problems[problem][name] for problem in ids], schema.field(name).type).take(positions)
    return pa.table(columns, schema=schema)
