"""Accuracy, and what Wild-Time and continual learning make of its matrix of models by periods."""

from collections.abc import Callable, Sequence
from typing import Any

import evaluate
import numpy as np
import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure, Formula, Weighted, divided, in_bins, ratio
from hf_okt.core.evaluation.metric_modules import metric_info
from hf_okt.core.evaluation.summary import Result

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


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    """A result has the `predictions` of each stage, and the `stage` that first trained on its period."""
    own = pd.DataFrame([result for result in results if result["system"] == system])
    labels, stages = pd.Index(sorted(set(own["label"]))), len(own["predictions"][0])
    rows = pd.DataFrame(
        {"text": own["id"], "a": labels.get_indexer(own["label"]), "period": own["period"].factorize()[0]}
        | {"stage": own["stage"]}
        | {n: labels.get_indexer(each) for n, each in enumerate(zip(*own["predictions"], strict=True))}
    ).set_index(own["id"] + "#" + own.groupby("id").cumcount().astype(str))
    later = rows["stage"] == stages
    after = rows[later] if later.any() else rows
    found = {
        "accuracy": Figure(of_matrix(mean_of_last), after),
        "worst_accuracy": Figure(of_matrix(worst_of_last), after),
        "in_period_accuracy": Figure(accuracy, rows.loc[~later, ["text", "a", stages - 1]]),
    }
    if stages > 1:
        found["stream_accuracy"] = Figure(of_matrix(mean_ahead), rows[rows["stage"] > 0])
        found["stream_worst_accuracy"] = Figure(of_matrix(worst_ahead), rows[rows["stage"] > 0])
        found["forgetting"] = Figure(of_matrix(forgetting), rows[rows["stage"] < stages - 1])
    return {metric: figure for metric, figure in found.items() if len(figure.rows)}


def matrix(results: Sequence[Result], trained_until: Sequence[str], periods: Sequence[str]) -> dict[str, Any]:
    """`accuracy` has, for each system, a row for each of `trained_until` and a column for each of `tested_on`."""
    table = pd.DataFrame(results)
    right = pd.DataFrame(np.array(table["predictions"].tolist(), object) == table["label"].to_numpy(object)[:, None])
    shares = right.groupby([table["system"], table["period"]]).mean()
    own = table[table["system"] == "model"].groupby("period")["stage"].agg(["size", "first"]).loc[list(periods)]
    return {
        "trained_until": list(trained_until),
        "tested_on": list(periods),
        "rows": own["size"].tolist(),
        "stage": own["first"].tolist(),
        "accuracy": {
            name: shares.loc[name].loc[list(periods)].T.to_numpy().tolist() for name in table["system"].unique()
        },
    }
