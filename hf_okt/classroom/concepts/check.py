"""Whether a class's concepts predict first tries at unseen problems better than the same concepts, shuffled.

Each first try is predicted from the student's first tries at earlier problems, measured against the class: from all
of them, from the latest and, with concepts, from those that share a concept with this problem. The latest count for
all predictions, because neighbouring problems share concepts. Students are compared only within a problem. So concepts
gain nothing by telling hard problems from easy ones, only by telling who will find this one hard.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from hf_okt.classroom.concepts.standing import Concepts, first_tries

SHUFFLES = 99
LEAST_PROBLEMS, LEAST_FIRST_TRIES = 5, 100
MOST_FIRST_TRIES = 20_000
"""Of a larger class, a sample of the students is taken."""
_CHANCE = 0.05
_PRIOR_TRIES, _RECENT_TRIES = 2, 3


@dataclass(frozen=True)
class ConceptCheck:
    beats_shuffled: bool
    """Whether they beat 19 shuffles in 20, and also doing without concepts.

    If not, a standing is a summary of results, and no measure of mastery.
    """
    first_tries: int
    problems: int
    auc: float
    """Of two students at one problem, how often the one with the better first try was predicted to do better."""
    shuffled_auc: float
    """The mean of the shuffles."""
    auc_without_concepts: float
    shuffles: int
    shuffles_as_good: int
    """How many of the shuffles predicted at least as well as the real concepts."""


def check_concepts(submissions: pd.DataFrame, concepts: Concepts) -> ConceptCheck | None:
    """None where there is too little data to tell. A standing is then a summary of results, too."""
    tries = first_tries(submissions[submissions["problem"].isin([name for name in concepts if concepts[name]])])
    if len(tries) < LEAST_FIRST_TRIES:
        return None
    chance = np.random.default_rng(0)
    students = chance.permutation(tries["student"].unique())
    sampled = students[: max(1, len(students) * MOST_FIRST_TRIES // len(tries))]
    results = _Results(tries[tries["student"].isin(sampled)])
    if len(results.scored) < LEAST_PROBLEMS or results.count < LEAST_FIRST_TRIES:
        return None
    names = sorted({name for problem in results.problems for name in concepts[problem]})
    uses = np.array([[name in concepts[problem] for name in names] for problem in results.problems], float)
    real = results.auc(uses)
    # A shuffle deals the problems' sets of concepts out again, so each concept stays as common as it was.
    shuffled = np.array([results.auc(chance.permutation(uses)) for _ in range(SHUFFLES)])
    as_good, without = int((shuffled >= real).sum()), results.auc(np.zeros_like(uses))
    return ConceptCheck(
        beats_shuffled=(as_good + 1) / (SHUFFLES + 1) <= _CHANCE and real > without,
        first_tries=results.count,
        problems=len(results.scored),
        auc=real,
        shuffled_auc=float(shuffled.mean()),
        auc_without_concepts=without,
        shuffles=SHUFFLES,
        shuffles_as_good=as_good,
    )


class _Results:
    """First tries as (students, steps) arrays, each student's in their own order. Unused steps are padding."""

    def __init__(self, tries: pd.DataFrame) -> None:
        tries = tries.sort_values(["student", "time", "problem"], ignore_index=True)
        problem, self.problems = pd.factorize(tries["problem"], sort=True)
        row, step = pd.factorize(tries["student"])[0], tries.groupby("student").cumcount().to_numpy()
        surplus = tries["first_try"] - tries.groupby("problem")["first_try"].transform("mean")
        self._problem = np.zeros((row.max() + 1, step.max() + 1), int)
        self._surplus = np.zeros(self._problem.shape)
        self._problem[row, step], self._surplus[row, step] = problem, surplus
        # First tries that tie know nothing of each other.
        earlier = tries.groupby("student")["time"].rank(method="min").to_numpy(int) - 1
        asked = tries.assign(row=row, step=step, earlier=earlier, passed=tries["first_try"] > 0.5)[earlier > 0]
        asked = asked[asked.groupby("problem")["passed"].transform("nunique") == 2].reset_index(drop=True)
        self._row, self._step, self._earlier, self._passed = (
            asked[column].to_numpy() for column in ("row", "step", "earlier", "passed")
        )
        self.scored, self.count = list(asked.groupby("problem").indices.values()), len(asked)

    def auc(self, uses: np.ndarray) -> float:
        """`uses` is (problems, concepts). The AUC is over all pairs of a pass and a failure at one problem."""
        known = self._row, self._earlier - 1
        totals = np.pad(self._surplus.cumsum(axis=1), ((0, 0), (1, 0)))
        level = totals[self._row, self._earlier] / (self._earlier + _PRIOR_TRIES)
        latest = np.minimum(self._earlier, _RECENT_TRIES)
        recent = totals[self._row, self._earlier] - totals[self._row, self._earlier - latest]
        form = (level + recent / (latest + _PRIOR_TRIES)) / 2
        used = uses[self._problem]
        counts, sums = used.cumsum(axis=1)[known], (used * self._surplus[..., None]).cumsum(axis=1)[known]
        beyond_level = (sums - counts * level[:, None]) / (counts + _PRIOR_TRIES)
        needed = used[self._row, self._step]
        predicted = (form + (beyond_level * needed).sum(axis=1) / np.maximum(needed.sum(axis=1), 1)).round(9)
        wins = pairs = 0.0
        for places in self.scored:
            passed = self._passed[places]
            passes = passed.sum()
            wins += rankdata(predicted[places])[passed].sum() - passes * (passes + 1) / 2
            pairs += passes * (len(passed) - passes)
        return float(wins / pairs)
