"""Numbers that sum up a student's earlier outcomes. All are near 0 where nothing is known, and none is fitted."""

import math
from collections.abc import Sequence

import numpy as np

STEP_OUTCOMES = 6
RUNNING_FEATURES = 5
ATTEMPT_FEATURES = 3
RECENCY = 0.4
"""The weight of the latest step in the recent mean score."""

Scores = Sequence[Sequence[float | None]]


def centred(score: float | None) -> float:
    return 0.0 if score is None else 2 * score - 1


def step_outcomes(steps: Scores) -> np.ndarray:
    """Per step: whether it was scored; its mean, best and worst score; its share of zeros; its size."""
    rows = np.zeros((len(steps), STEP_OUTCOMES), np.float32)
    for row, step in zip(rows, steps, strict=True):
        row[-1] = math.log(len(step)) / 2
        if known := [centred(score) for score in step if score is not None]:
            row[:-1] = 1, sum(known) / len(known), max(known), min(known), known.count(-1) / len(known)
    return rows


def running_features(steps: Scores) -> np.ndarray:
    """After 0, 1, 2, ... steps: the mean score by submission and by step, the recent and last one, and whether any."""
    rows = np.zeros((len(steps) + 1, RUNNING_FEATURES), np.float32)
    total = submissions = step_total = scored_steps = recent = recent_weight = 0.0
    for position, step in enumerate(steps, 1):
        rows[position] = rows[position - 1]
        if known := [centred(score) for score in step if score is not None]:
            last = sum(known) / len(known)
            total, submissions = total + sum(known), submissions + len(known)
            step_total, scored_steps = step_total + last, scored_steps + 1
            recent, recent_weight = (1 - RECENCY) * recent + last, (1 - RECENCY) * recent_weight + 1
            rows[position] = total / submissions, step_total / scored_steps, recent / recent_weight, last, 1
    return rows


def attempt_features(earlier_submissions: int, previous_score: float | None) -> list[float]:
    """Whether this is a retry, after how many submissions, and after which score."""
    return [float(earlier_submissions > 0), math.log1p(earlier_submissions) / 2, centred(previous_score)]
