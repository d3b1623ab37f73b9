"""Platt scaling of the outcome logits, one line for each kind of target."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logit

from hf_okt.courses.targets import Kind


def uncalibrated() -> list[list[float]]:
    return [[1.0, 0.0] for _ in Kind]


def fit_calibration(outcomes: pd.DataFrame) -> list[list[float]]:
    """Each kind's slope and intercept, from a table of `student`, `kind`, `probability` and `label`."""
    lines = uncalibrated()
    for kind, rows in outcomes.dropna(subset="label").groupby("kind"):
        logits = logit(rows["probability"].clip(1e-15, 1 - 1e-15).to_numpy(float))
        lines[kind] = _fit_line(logits, rows["label"].to_numpy(float), rows["student"].nunique())
    return lines


def _fit_line(logits: np.ndarray, labels: np.ndarray, students: int) -> list[float]:
    # One student's outcomes are far from independent, so each student weighs as one observation against a unit prior
    # on no change. A few students then move the line little, and the bound keeps it from reversing the ranking.
    def cost(line: np.ndarray) -> float:
        calibrated = line[0] * logits + line[1]
        return students * np.mean(np.logaddexp(0, calibrated) - labels * calibrated) + np.sum((line - [1, 0]) ** 2) / 2

    return minimize(cost, [1.0, 0.0], bounds=[(0.05, None), (None, None)]).x.tolist()
