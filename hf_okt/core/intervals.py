"""Figures with 95% intervals, from resampling whole students: one student's rows are far from independent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

RESAMPLES = 1000
CALIBRATION_BINS = 10
_WEIGHTS_AT_ONCE = 2_000_000

Weighted = Callable[[np.ndarray], Any]
"""A figure as a function of the rows' weights: (..., rows) to (...). It is NaN where it is not defined."""
Formula = Callable[[np.ndarray, np.ndarray], Weighted]


def ratio(totals: np.ndarray, counts: np.ndarray) -> Weighted:
    return lambda weights: _divided(weights @ totals, weights @ counts)


def rmse(labels: np.ndarray, predictions: np.ndarray) -> Weighted:
    return lambda weights: brier(labels, predictions)(weights) ** 0.5


def brier(labels: np.ndarray, probabilities: np.ndarray) -> Weighted:
    return ratio((labels - probabilities) ** 2, np.ones(len(labels)))


def accuracy(labels: np.ndarray, probabilities: np.ndarray) -> Weighted:
    return ratio((labels == (probabilities >= 0.5)) * 1.0, np.ones(len(labels)))


def f1(labels: np.ndarray, probabilities: np.ndarray) -> Weighted:
    predicted = probabilities >= 0.5
    return ratio(2 * labels * predicted, labels + predicted)


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> Weighted:
    """The mean gap between probability and frequency, over bins of equal width."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = _in_bins(labels - probabilities, bins)
    return lambda weights: _divided(np.abs(weights @ gaps).sum(-1), weights.sum(-1))


def auc(labels: np.ndarray, probabilities: np.ndarray) -> Weighted:
    """As scikit-learn's with sample weights, but the rows are sorted once for all resamples."""
    _, ranks = np.unique(probabilities, return_inverse=True)
    positives, negatives = _in_bins(labels, ranks), _in_bins(1 - labels, ranks)

    def weighted(weights: np.ndarray) -> Any:
        positive, negative = weights @ positives, weights @ negatives
        return _divided((positive * (negative.cumsum(-1) - negative / 2)).sum(-1), positive.sum(-1) * negative.sum(-1))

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

    def weighted(self) -> Weighted:
        return self.formula(self.rows["a"].to_numpy(float), self.rows["b"].to_numpy(float))

    def on(self, rows: pd.Index) -> "Figure":
        return Figure(self.formula, self.rows.loc[rows])


def paired(first: Figure, second: Figure, contrast: Callable[[Any, Any], Any] = np.subtract) -> dict[str, Any]:
    """Both figures on the rows that they share, and their contrast with its interval."""
    shared = first.rows.index.intersection(second.rows.index)
    first, second = first.on(shared), second.on(shared)
    left, right = first.weighted(), second.weighted()

    def weighted(weights: np.ndarray) -> Any:
        with np.errstate(divide="ignore", invalid="ignore"):
            return contrast(left(weights), right(weights))

    return {
        "first": first.value(),
        "second": second.value(),
        "value": _finite(weighted(np.ones(len(shared)))),
        "interval": _percentiles(map(weighted, _resamples(first.rows["student"]))),
        "rows": len(shared),
    }


def _resamples(students: pd.Series) -> Iterator[np.ndarray]:
    """How often each row is drawn: (resamples, rows), a few resamples at a time. One student alone gives none."""
    positions, distinct = pd.factorize(students, sort=True)
    if len(distinct) > 1:
        draws, step = _draws(len(distinct)), max(1, _WEIGHTS_AT_ONCE // len(positions))
        yield from (draws[start : start + step, positions] for start in range(0, RESAMPLES, step))


@lru_cache(maxsize=8)
def _draws(students: int) -> np.ndarray:
    drawn = np.random.default_rng(0).integers(students, size=(RESAMPLES, students))
    return np.array([np.bincount(resample, minlength=students) for resample in drawn], float)


def _percentiles(parts: Iterable[np.ndarray]) -> list[float] | None:
    values = np.concatenate([[], *parts])
    defined = values[np.isfinite(values)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None


def _in_bins(values: np.ndarray, bins: np.ndarray) -> csr_array:
    """(rows, bins), such that weights times it is each bin's weighted sum of the values."""
    return csr_array((values, (np.arange(len(bins)), bins)), shape=(len(bins), bins.max(initial=0) + 1))


def _divided(totals: Any, counts: Any) -> Any:
    return totals / np.where(counts == 0, np.nan, counts)


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
