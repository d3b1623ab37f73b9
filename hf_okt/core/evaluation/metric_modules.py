"""What the tasks' local `evaluate` modules share.

These are functions, since `evaluate.load` takes the first metric class that it finds in a file, imported or not.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from hf_okt.core.evaluation.bootstrap import Formula


def metric_info(metric: evaluate.Metric, citation: str = "", **inputs: Any) -> evaluate.MetricInfo:
    """The metric's docstring describes it. An input is the name of a type, or a feature."""
    features = {name: datasets.Value(kind) if isinstance(kind, str) else kind for name, kind in inputs.items()}
    return evaluate.MetricInfo(inspect.getdoc(metric), citation, datasets.Features(features))


def defined_values(
    formulas: Mapping[str, Formula], references: Sequence[float], predictions: Sequence[float]
) -> dict[str, float]:
    """Each formula's value, where it has one. A correlation has none if all rows are alike."""
    truth, predicted = np.array(references[:], float), np.array(predictions[:], float)
    values = {name: formula(truth, predicted)(np.ones(len(truth))) for name, formula in formulas.items()}
    return {name: float(value) for name, value in values.items() if np.isfinite(value)}
