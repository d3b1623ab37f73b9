"""Combine a network's outcomes with the forecaster's, so that the network counts only as far as it has helped."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hf_okt.courses.outcome_model import OutcomeModel, target_table
from hf_okt.courses.queries import Query
from hf_okt.courses.targets import Kind

FORECASTER_FILE = "forecaster.safetensors"
_WEIGHTS = np.linspace(0, 1, 11)
_FEWEST_STUDENTS = 5


def combined(head: np.ndarray, forecaster: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """The weighted mean of the logits. Where one of the two is NaN, the other stands alone."""
    of_head, of_forecaster = (logit(np.clip(each, 1e-9, 1 - 1e-9)) for each in (head, forecaster))
    mean = expit(weights * of_head + (1 - weights) * of_forecaster)
    return np.where(np.isnan(mean), np.fmax(head, forecaster), mean)


def fit_head_weights(head: OutcomeModel, forecaster: OutcomeModel, held_out: Sequence[Query]) -> list[float]:
    """For each `Kind`, the weight that most lowers the held-out loss, less one standard error of that gain."""
    weights = [0.0] * len(Kind)
    if not held_out:
        return weights
    table = target_table(held_out)
    for name, model in (("head", head), ("forecaster", forecaster)):
        table[name] = [chance for of_query in model.probabilities(held_out) for chance in of_query]
    for kind, rows in table.dropna(subset=["label", "head", "forecaster"]).groupby("kind"):
        if rows["student"].nunique() >= _FEWEST_STUDENTS:
            losses = pd.DataFrame({weight: _losses(rows, weight) for weight in _WEIGHTS}).groupby(rows["student"]).sum()
            gains = losses.rsub(losses[0], axis=0)
            weights[kind] = round(float((gains.mean() - gains.sem()).idxmax()), 1)
    return weights


def _losses(rows: pd.DataFrame, weight: float) -> pd.Series:
    chances = combined(rows["head"].to_numpy(), rows["forecaster"].to_numpy(), weight)
    return -(rows["label"] * np.log(chances) + (1 - rows["label"]) * np.log1p(-chances))
