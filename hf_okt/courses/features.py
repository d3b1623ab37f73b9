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
    means, counts = history.scores.T
    if not len(means):
        return {}
    recency = _RECENCY ** np.arange(len(means))[::-1]
    scores = {
        "mean_score": means @ counts / counts.sum(),
        "mean_step_score": means.mean(),
        "recent_score": means @ recency / recency.sum(),
        "last_score": means[-1],
    }
    # Rounded to 32 bits, equal means are equal however they were summed, so trees cannot tell them apart.
    return {name: float(np.float32(centred(score))) for name, score in scores.items()} | {"has_scores": 1.0}
