"""Named numbers that sum up a student's earlier outcomes. Each is 0 where nothing is known, and none is fitted.

A model's configuration lists those that it reads, so a released name must never change its meaning.
"""

import math

import numpy as np

from hf_okt.courses.history import History

FIRST_FEATURES = (
    "mean_score",
    "mean_step_score",
    "recent_score",
    "last_score",
    "has_scores",
    "is_retry",
    "earlier_tries",
    "previous_score",
)
"""Those of release 0.1.0."""
FEATURES = FIRST_FEATURES
_RECENCY = 0.6
"""In the recent score, each step weighs this share of the next one."""


def centred(score: float | None) -> float:
    return 0.0 if score is None else 2 * score - 1


def features_of(history: History, problem: str) -> dict[str, float]:
    """Each of `FEATURES`, in that order."""
    previous = history.previous_attempt(problem)
    found = _of_all_problems(history) | {
        "is_retry": float(previous is not None),
        "earlier_tries": math.log1p(history.tries(problem)) / 2,
        "previous_score": centred(previous.score if previous else None),
    }
    return {name: found.get(name, 0.0) for name in FEATURES}


def _of_all_problems(history: History) -> dict[str, float]:
    """The baselines' trees split on the last digit, so the order of these sums and their rounding must stay."""
    total = submissions = of_steps = recent = recent_weight = 0.0
    if not (steps := history.scores):
        return {}
    for scores in steps:
        of_step = sum(map(centred, scores))
        last = of_step / len(scores)
        total, submissions, of_steps = total + of_step, submissions + len(scores), of_steps + last
        recent, recent_weight = _RECENCY * recent + last, _RECENCY * recent_weight + 1
    found = {
        "mean_score": total / submissions,
        "mean_step_score": of_steps / len(steps),
        "recent_score": recent / recent_weight,
        "last_score": last,
        "has_scores": 1,
    }
    return {name: float(np.float32(value)) for name, value in found.items()}
