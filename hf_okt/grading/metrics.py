"""How well predicted scores agree with given ones."""

from collections.abc import Sequence

import evaluate
import numpy as np
import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure, Weighted, divided, in_bins, ratio, rmse
from hf_okt.core.evaluation.metric_modules import defined_values, metric_info
from hf_okt.core.evaluation.summary import Result


def mae(given: np.ndarray, predicted: np.ndarray) -> Weighted:
    return ratio(np.abs(given - predicted), np.ones(len(given)))


def pearson(given: np.ndarray, predicted: np.ndarray) -> Weighted:
    return lambda weights: _correlation(given, predicted, weights)


def spearman(given: np.ndarray, predicted: np.ndarray) -> Weighted:
    return lambda weights: _correlation(_ranks(given, weights), _ranks(predicted, weights), weights)


def quadratic_kappa(given: np.ndarray, predicted: np.ndarray) -> Weighted:
    """Cohen's, on scores rounded to whole points. Fractions that span at most one point are rounded to tenths."""
    steps = 10 if np.ptp(given) <= 1 and (given % 1).any() else 1
    first, second = np.floor(given * steps + 0.5), np.floor(predicted * steps + 0.5)

    def weighted(weights: np.ndarray) -> np.ndarray:
        seen = _mean((first - second) ** 2, weights)
        covariance = _mean(_centred(first, weights) * _centred(second, weights), weights)
        return 1 - divided(seen, seen + 2 * covariance)

    return weighted


FORMULAS = {"rmse": rmse, "mae": mae, "pearson": pearson, "spearman": spearman, "quadratic_kappa": quadratic_kappa}


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(-1) / weights.sum(-1)


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Equal values give exact zeros, which rounding would not."""
    centred = values - _mean(values, weights)[..., None]
    return np.where(np.abs(centred) <= 1e-12 * np.abs(values), 0, centred)


def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    first, second = _centred(first, weights), _centred(second, weights)
    return divided(_mean(first * second, weights), np.sqrt(_mean(first**2, weights) * _mean(second**2, weights)))


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each value's mean rank, were each row there as often as its weight says."""
    _, places = np.unique(values, return_inverse=True)
    counts = weights @ in_bins(np.ones(len(values)), places)
    return (counts.cumsum(-1) - counts / 2)[..., places]


class Scores(evaluate.Metric):
    """Gives `rmse`, `mae`, `pearson`, `spearman` and `quadratic_kappa`, less any that is undefined."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="float64", references="float64")

    def _compute(self, predictions: list[float], references: list[float]) -> dict[str, float]:
        return defined_values(FORMULAS, references, predictions)


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    """Where results name a `question`, whole questions were held out, and are what intervals resample."""
    own = pd.DataFrame([result for result in results if result["system"] == system]).set_index("answer", drop=False)
    unit = "question" if "question" in own else "answer"
    rows = own[[unit, "given", "predicted"]].set_axis([unit, "a", "b"], axis=1).rename_axis(None)
    found = {metric: Figure(formula, rows) for metric, formula in FORMULAS.items()}
    # A rule that gives every answer one score has no correlation to compare with.
    return {metric: figure for metric, figure in found.items() if system == "model" or figure.value() is not None}
