"""Figures with 95% intervals, from resampling whole students: one student's rows are far from independent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

RESAMPLES = 1000
CALIBRATION_BINS = 10

Formula = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], float]]
"""Takes two columns, and returns the figure as a function of the rows' weights."""


def ratio(totals: np.ndarray, counts: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda weights: _divided(weights @ totals, weights @ counts)


def rmse(labels: np.ndarray, predictions: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda weights: brier(labels, predictions)(weights) ** 0.5


def brier(labels: np.ndarray, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    return ratio((labels - probabilities) ** 2, np.ones(len(labels)))


def accuracy(labels: np.ndarray, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    return ratio((labels == (probabilities >= 0.5)) * 1.0, np.ones(len(labels)))


def f1(labels: np.ndarray, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    predicted = probabilities >= 0.5
    return ratio(2 * labels * predicted, labels + predicted)


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    """The mean gap between probability and frequency, over bins of equal width."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = labels - probabilities
    return lambda weights: _divided(np.abs(np.bincount(bins, weights * gaps)).sum(), weights.sum())


def auc(labels: np.ndarray, probabilities: np.ndarray) -> Callable[[np.ndarray], float]:
    """As scikit-learn's with sample weights, but the rows are sorted once for all resamples."""
    _, ranks = np.unique(probabilities, return_inverse=True)

    def weighted(weights: np.ndarray) -> float:
        positive, negative = np.bincount(ranks, weights * labels), np.bincount(ranks, weights * (1 - labels))
        return _divided(positive @ (np.cumsum(negative) - negative / 2), positive.sum() * negative.sum())

    return weighted


@dataclass(frozen=True)
class Figure:
    """A formula over `rows`: a table of `student`, `a` and `b`, whose index names what each row is about."""

    formula: Formula
    rows: pd.DataFrame

    @property
    def labelled(self) -> bool:
        """Whether `a` is the truth and `b` a prediction, rather than a total and a count."""
        return self.formula is not ratio

    def value(self) -> float | None:
        return _finite(self.weighted()(np.ones(len(self.rows))))

    def interval(self) -> list[float] | None:
        return _percentiles(map(self.weighted(), _resamples(self.rows["student"])))

    def weighted(self) -> Callable[[np.ndarray], float]:
        return self.formula(self.rows["a"].to_numpy(float), self.rows["b"].to_numpy(float))

    def on(self, rows: pd.Index) -> "Figure":
        return Figure(self.formula, self.rows.loc[rows])


def paired(first: Figure, second: Figure, contrast: Callable[[float, float], float] = np.subtract) -> dict[str, Any]:
    """Both figures on the rows that they share, and their contrast with its interval."""
    shared = first.rows.index.intersection(second.rows.index)
    first, second = first.on(shared), second.on(shared)
    left, right = first.weighted(), second.weighted()

    def weighted(weights: np.ndarray) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return contrast(np.float64(left(weights)), np.float64(right(weights)))

    return {
        "first": first.value(),
        "second": second.value(),
        "value": _finite(weighted(np.ones(len(shared)))),
        "interval": _percentiles(map(weighted, _resamples(first.rows["student"]))),
        "rows": len(shared),
    }


def _resamples(students: pd.Series) -> Iterator[np.ndarray]:
    """How often each row is drawn, for each resample. One student alone gives none."""
    positions, distinct = pd.factorize(students, sort=True)
    generator = np.random.default_rng(0)
    for _ in range(RESAMPLES if len(distinct) > 1 else 0):
        drawn = generator.integers(len(distinct), size=len(distinct))
        yield np.bincount(drawn, minlength=len(distinct)).astype(float)[positions]


def _percentiles(values: Iterable[float]) -> list[float] | None:
    defined = [value for value in values if np.isfinite(value)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if defined else None


def _divided(total: float, count: float) -> float:
    return total / count if count else float("nan")


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
