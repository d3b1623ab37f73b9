"""Peers' programs for one problem, and what they say of a program that is like them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hf_okt.classroom.programs import GRAMS, Program, Programs
from hf_okt.classroom.rates import FOLDS
from hf_okt.courses.problems import key_of

MAX_PROGRAMS = 100
"""Of each fold, so many passing and so many failing programs are kept. The cost then grows as the class does."""
COLUMNS = (
    *("near_passing", "near_failing", "unusual", "unusual_pairs", "relative_size"),
    *("like_it_passed", "like_it_stuck"),
)
_AT_ONCE = 2_000
_STRENGTH = 1.0
"""What neighbours say is shrunk toward nothing, which counts as this many students with the very same program."""


class Neighbours:
    def __init__(self, attempts: pd.DataFrame) -> None:
        """`attempts` are the peers' at the problem."""
        attempts = attempts[attempts["program"].notna() & attempts["passed"].notna()]
        draw = [key_of(*each) for each in zip(attempts["student"], attempts["step"], strict=True)]
        kept = attempts.iloc[np.argsort(draw)].groupby(["fold", "passed"]).head(MAX_PROGRAMS)
        following = [each if isinstance(each, dict) else {} for each in kept["next_outcomes"]]
        self.keys = {key: column for column, key in enumerate(sorted({key for each in following for key in each}))}
        """Each target's column in what `compare` gives."""
        followed = np.array([[each.get(key, np.nan) for key in self.keys] for each in following], float)
        self._labels = np.column_stack([kept["stuck"], followed.reshape(len(kept), len(self.keys))])
        self._programs: list[Program] = list(kept["program"])
        self._folds, self._passed = kept["fold"].to_numpy(), kept["passed"].to_numpy(bool)
        self._sizes = kept["size"].to_numpy()
        # A student's many attempts are much alike, and should not outvote several students.
        self._weights = kept.groupby(["student", "passed"])["step"].transform("size").to_numpy(float) ** -0.5

    def compare(self, attempts: pd.DataFrame, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For attempts that have a program: their `COLUMNS`, and how each target went next after programs like theirs.

        What followed is taken from peers who also passed or also failed, less their mean.
        """
        found = np.full((len(attempts), len(COLUMNS)), np.nan)
        followed = np.zeros((len(attempts), len(self.keys)))
        programs, passed = list(attempts["program"]), attempts["passed"].to_numpy() == 1
        sizes, theirs = attempts["size"].to_numpy(), Programs(self._programs)
        for fold in range(FOLDS + 1):
            own, peers = np.flatnonzero(folds == fold), self._folds != fold
            for start in range(0, len(own) if peers.any() else 0, _AT_ONCE):
                rows = own[start : start + _AT_ONCE]
                batch = [programs[row] for row in rows]
                similar = Programs(batch).similarities(theirs)
                columns, followed[rows] = self._compare(similar, batch, passed[rows], sizes[rows], peers)
                found[rows] = np.column_stack([columns.get(name, np.full(len(rows), np.nan)) for name in COLUMNS])
        return found, followed

    def _compare(
        self, similar: np.ndarray, programs: Sequence[Program], passed: np.ndarray, sizes: np.ndarray, peers: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        passing, failing = peers & self._passed, peers & ~self._passed
        weights = np.square(np.square(np.square(similar.astype(float)))) * self._weights
        said = np.where(passed[:, None], *(_lift(weights, self._labels, group) for group in (passing, failing)))
        found = {"like_it_stuck": said[:, 0]}
        found["like_it_passed"] = _lift(weights, self._passed[:, None].astype(float), peers)[:, 0]
        if failing.any():
            found["near_failing"] = similar[:, failing].max(1)
        if passing.any():
            found["near_passing"] = similar[:, passing].max(1)
            found["relative_size"] = sizes - np.median(self._sizes[passing])
            new_pairs = self._new_pairs(programs, passing)
            found["unusual"] = new_pairs / [len(each.pairs) for each in programs]
            found["unusual_pairs"] = np.log1p(new_pairs)
        return found, said[:, 1:]

    def _new_pairs(self, programs: Sequence[Program], passing: np.ndarray) -> np.ndarray:
        """How many of each program's pairs of tokens no passing program has."""
        is_new = np.ones(GRAMS)
        is_new[np.concatenate([self._programs[position].pairs for position in np.flatnonzero(passing)])] = 0
        return np.array([is_new[each.pairs].sum() for each in programs])


def _lift(weights: np.ndarray, labels: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(programs, labels): the weighted mean of a group's labels, less their plain mean."""
    weights, labels = weights[:, group], labels[group]
    known = ~np.isnan(labels)
    centred = np.where(known, labels - np.nansum(labels, 0) / np.maximum(known.sum(0), 1), 0)
    return weights @ centred / (weights @ known + _STRENGTH)
