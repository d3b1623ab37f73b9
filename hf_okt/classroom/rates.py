"""How often peers passed: counts by key, which hold no program and name no student."""

from typing import Self

import numpy as np
import pandas as pd

from hf_okt.courses.problems import key_of

_FOLDS_OF_EACH = 5
FOLDS = 2 * _FOLDS_OF_EACH
EVERYONE = FOLDS
"""In the place of a fold: no peer is left out."""


def fold_of(student: str, is_newcomer: bool) -> int:
    """Those who join after training have folds of their own, so they are compared with every training student."""
    return key_of("peers", student) % _FOLDS_OF_EACH + (_FOLDS_OF_EACH if is_newcomer else 0)


class Rates:
    """Sums of labels and of their weights, for each key and for each fold of students that may be left out.

    A whole fold is left out, and not the one student: a rate that lacks only them is higher exactly where they did
    badly, and trees find that.
    """

    def __init__(self, keys: np.ndarray, sums: np.ndarray) -> None:
        """`sums` is (keys, folds and `EVERYONE`, 2)."""
        self.keys, self.sums = pd.Index(keys), sums
        self._with_unknown = np.concatenate([sums, np.zeros((1, FOLDS + 1, 2))])

    @classmethod
    def count(cls, keys: np.ndarray, folds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Self:
        positions, distinct = pd.factorize(keys, sort=True)
        sums = np.zeros((len(distinct), FOLDS + 1, 2))
        for column, values in enumerate((labels * weights, weights)):
            sums[:, :, column] = np.bincount(positions, values, len(distinct))[:, None]
            for fold in np.unique(folds):
                sums[:, fold, column] = np.bincount(positions, np.where(folds == fold, 0, values), len(distinct))
        return cls(distinct, sums)

    @classmethod
    def of_totals(cls, keys: np.ndarray, totals: np.ndarray) -> Self:
        """From `totals`, which no longer tell the folds apart."""
        return cls(keys, np.repeat(totals[:, None], FOLDS + 1, axis=1))

    @property
    def totals(self) -> np.ndarray:
        return self.sums[:, EVERYONE]

    def __add__(self, other: "Rates") -> "Rates":
        keys = self.keys.union(other.keys)
        first, second = (each._with_unknown[each.keys.get_indexer(keys)] for each in (self, other))
        return Rates(keys.to_numpy(), first + second)

    def mean(self, keys: np.ndarray, folds: np.ndarray, prior: np.ndarray | float, strength: float) -> np.ndarray:
        """Shrunk toward the prior, which counts as much as `strength` labels."""
        total, weight = self._with_unknown[self.keys.get_indexer(keys), folds].T
        return (total + strength * prior) / (weight + strength)
