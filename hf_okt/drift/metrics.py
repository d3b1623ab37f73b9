"""Accuracy, and what Wild-Time and continual learning make of its matrix of models by periods."""

from collections.abc import Callable
from typing import Any

import evaluate
import numpy as np

from hf_okt.core.evaluation.bootstrap import Formula, Weighted, divided, in_bins, ratio
from hf_okt.core.evaluation.metric_modules import metric_info

Summary = Callable[[np.ndarray, np.ndarray], Any]
"""A figure of the matrix, (..., stages, periods), and of the stage that first trained on each period, (periods,).

A stage is one model of a stream. A period that comes after them all has the number of stages.
"""


class Accuracy(evaluate.Metric):
    """From the ids of labels: `accuracy`."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="int64", references="int64")

    def _compute(self, predictions: list[int], references: list[int]) -> dict[str, float]:
        return {"accuracy": float(np.mean(np.equal(predictions[:], references[:])))}


def accuracy(labels: np.ndarray, predictions: np.ndarray) -> Weighted:
    return ratio((labels == predictions) * 1.0, np.ones(len(labels)))


def of_matrix(summary: Summary) -> Formula:
    """A formula of each row's label, the number of its period, that period's stage, and each stage's prediction."""

    def formula(labels: np.ndarray, periods: np.ndarray, stages: np.ndarray, *predictions: np.ndarray) -> Weighted:
        _, first, bins = np.unique(periods, return_index=True, return_inverse=True)
        rights = [in_bins((labels == own) * 1.0, bins) for own in predictions]
        sizes = in_bins(np.ones(len(bins)), bins)

        def weighted(weights: np.ndarray) -> Any:
            right = np.stack([weights @ own for own in rights], -2)
            return summary(divided(right, (weights @ sizes)[..., None, :]), stages[first])

        return weighted

    return formula


def mean_of_last(matrix: np.ndarray, stages: np.ndarray) -> Any:
    return _mean(matrix[..., -1, :])


def worst_of_last(matrix: np.ndarray, stages: np.ndarray) -> Any:
    return np.fmin.reduce(matrix[..., -1, :], -1)


def mean_ahead(matrix: np.ndarray, stages: np.ndarray) -> Any:
    return _mean(_mean(_ahead(matrix, stages)))


def worst_ahead(matrix: np.ndarray, stages: np.ndarray) -> Any:
    return _mean(np.fmin.reduce(_ahead(matrix, stages), -1))


def forgetting(matrix: np.ndarray, stages: np.ndarray) -> Any:
    """The mean, over periods, of the accuracy right after learning one, less that of the last model."""
    return _mean(matrix[..., stages.astype(int), np.arange(len(stages))] - matrix[..., -1, :])


def _ahead(matrix: np.ndarray, stages: np.ndarray) -> np.ndarray:
    return np.where(stages > np.arange(matrix.shape[-2])[:, None], matrix, np.nan)


def _mean(values: np.ndarray) -> Any:
    """Over the last axis, passing over NaN."""
    return divided(np.nansum(values, -1), np.isfinite(values).sum(-1))
