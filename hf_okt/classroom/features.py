"""The named features that the forecaster reads. One that a course cannot give is NaN, or 0 if it is a difference.

A stored forecaster lists those that it reads, so a released name must never change its meaning.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import logit

from hf_okt.classroom import neighbours
from hf_okt.classroom.attempts import AFTER_FAILING, AFTER_PASSING, FIRST_TRY, attempt_table, situation_after
from hf_okt.classroom.peers import Peers
from hf_okt.courses.course import CLOCK
from hf_okt.courses.queries import Query
from hf_okt.courses.targets import Kind

_OF_THE_PREVIOUS_ATTEMPT = {
    "attempts": (
        *("score", "tries", "failures", "solved", "best_score", "problem_score", "problem_form", "score_change"),
        *("same_result", "company"),
    ),
    "errors": ("has_error", "same_error", "after_error", "error_lift", "message_lift"),
    "program": ("size", "is_balanced", "growth", "change", "is_repeat", "repeats", "versions", "near_own_pass"),
    "peers' programs": (*neighbours.COLUMNS, "near_gain", "near_margin"),
    "pace": ("wait", "pause", "time_spent"),
}
_OTHERS = {
    "problem": ("rate", "situation_rate", "even_rate", "problem_rate", "stuck_rate"),
    "attempts": ("previous", "earlier", "best", "result_lift", "steps_since"),
    "peers' programs": ("like_it_next",),
}
_COUNTS = ("tries", "failures", "same_result", "same_error", "repeats", "versions", "steps_since", "time_spent")


class _Mean(NamedTuple):
    """Of a column of the attempts, over a history. A surprise is an outcome less the peers' rate."""

    group: str
    column: str
    decay: float = 1
    """The weight of each step against the next."""
    zeros: float = 0
    """How many zeros it starts from."""


_MEANS = {
    "ability": _Mean("student", "surprise", zeros=3),
    "score_ability": _Mean("student", "score_surprise", zeros=3),
    "first_try_ability": _Mean("student", "first_surprise", zeros=3),
    "recovery": _Mean("student", "surprise_after_failing", zeros=3),
    "steadiness": _Mean("student", "surprise_after_passing", zeros=3),
    "last_form": _Mean("student", "surprise", 0),
    "recent_form": _Mean("student", "surprise", 0.6, 0.5),
    "form": _Mean("student", "surprise", 0.9, 1),
    "recent_score_form": _Mean("student", "score_surprise", 0.6, 1),
    "score_form": _Mean("student", "score_surprise", 0.8, 1),
    "usual_score": _Mean("student", "score"),
    "recent_score": _Mean("student", "score", 0.6),
    "problems_per_try": _Mean("student", "is_first"),
    "recent_errors": _Mean("errors", "has_error", 0.6),
    "usual_change": _Mean("program", "change"),
    "recent_change": _Mean("program", "change", 0.6),
    "usual_nearness": _Mean("peers' programs", "near_passing"),
    "usual_unusual": _Mean("peers' programs", "unusual"),
    "usual_like_it_passed": _Mean("peers' programs", "like_it_passed", zeros=1),
    "usual_pause": _Mean("pace", "pause"),
    "recent_pause": _Mean("pace", "pause", 0.6),
}
GROUPS = {
    group: (
        *_OTHERS.get(group, ()),
        *_OF_THE_PREVIOUS_ATTEMPT.get(group, ()),
        *(name for name, mean in _MEANS.items() if mean.group == group),
    )
    for group in ("problem", "attempts", "student", "errors", "program", "peers' programs", "pace")
}
FEATURES = tuple(chain(*GROUPS.values()))

SIGNS = {
    **dict.fromkeys(("rate", "situation_rate", "even_rate", "problem_rate", "previous", "result_lift"), 1),
    **dict.fromkeys(("error_lift", "message_lift", "near_passing", "near_margin", "like_it_passed", "like_it_next"), 1),
    **dict.fromkeys((*GROUPS["student"], "usual_nearness", "usual_like_it_passed"), 1),
    **dict.fromkeys(("stuck_rate", "unusual", "unusual_pairs", "like_it_stuck", "usual_unusual", "recent_errors"), -1),
}
"""The features that can only help, or only harm. This keeps a small class from teaching the trees nonsense."""
TRUST = {
    **dict.fromkeys(("situation_rate", "even_rate", "previous", "result_lift"), 4),
    **dict.fromkeys(("rate", "score", "failures", "ability", "form", "score_form"), 2),
}
"""The features that matter in any course, and how many times as large their logistic weights are expected to be."""


class Features:
    """Of some queries, given these peers."""

    def __init__(self, queries: Sequence[Query], peers: Peers) -> None:
        self._queries, self._peers = queries, peers
        numbers = {timeline: n for n, timeline in enumerate(dict.fromkeys(each.history.timeline for each in queries))}
        self._timelines = np.array([numbers[query.history.timeline] for query in queries], int)
        self._starts = np.array([query.history.start for query in queries], int)
        self._ends = np.array([query.history.end for query in queries], int)
        self._problems = np.array([query.problem.key for query in queries], np.int64)
        self._folds = peers.folds(map(_whose_history, queries))

        table = attempt_table(numbers)
        last_ends = pd.Series(self._ends).groupby(self._timelines).max().to_numpy()
        table = table[table["step"] < last_ends[table["timeline"]]].reset_index(drop=True)
        self._followed: dict[int, np.ndarray] = {}
        self._attempts = self._beside_peers(table)
        self._previous = self._previous_rows()
        self._by_query = self._of_queries()

    def of_targets(self) -> pd.DataFrame:
        """A row for each target of each query: its `query`, `history`, `kind`, `situation`, `label` and features.

        Rows have the same `history` where their submissions tie.
        """
        lines = []
        histories: dict[object, int] = {}
        # Where there is no previous attempt, the row is -1.
        earlier: list[dict[int, float]] = [*self._attempts["earlier_outcomes"], {}]
        best: list[dict[int, float]] = [*self._attempts["best_outcomes"], {}]
        for position, (query, row) in enumerate(zip(self._queries, self._previous.tolist(), strict=True)):
            history = histories.setdefault((query.history, query.problem), position)
            followed = self._followed.get(row)
            columns = {} if followed is None else self._peers.neighbours(query.problem.key).keys
            for key, kind, _, _, previous, label in query.targets:
                lift = followed[columns[key]] if followed is not None and key in columns else None
                about = (position, history, kind, key, situation_after(previous))
                lines.append((*about, label, previous, earlier[row].get(key), best[row].get(key), lift))
        types: dict[str, type] = dict.fromkeys(("query", "history", "kind", "key", "situation"), int)
        types |= dict.fromkeys(("label", "previous", "earlier", "best", "like_it_next"), float)
        table = pd.DataFrame(lines, columns=list(types)).astype(types)
        of_queries = self._by_query.iloc[table["query"]].set_index(table.index)
        return pd.concat([table, self._rates(table), of_queries], axis=1)

    def _rates(self, targets: pd.DataFrame) -> pd.DataFrame:
        queries, kinds, keys, situations = (targets[name].to_numpy() for name in ("query", "kind", "key", "situation"))
        folds, results = self._folds[queries], np.append(self._attempts["result"], 0)[self._previous[queries]]
        overall, in_situation = self._peers.rate(kinds, keys, self._problems[queries], situations, folds)
        even, after_result = logit(self._peers.even_rate(keys, situations, results, folds, in_situation))
        rates = {"rate": logit(overall), "situation_rate": logit(in_situation), "even_rate": even}
        return pd.DataFrame(rates | {"result_lift": after_result - even})

    def _expected(self, problems: np.ndarray, situations: np.ndarray, folds: np.ndarray, kind: Kind) -> np.ndarray:
        return self._peers.rate(kind, problems + kind, problems, situations, folds)[1]

    def _beside_peers(self, table: pd.DataFrame) -> pd.DataFrame:
        """The attempts, with what the peers say of each."""
        folds, problems = self._peers.folds(table["student"]), table["key"].to_numpy()
        situations = table["situation"].to_numpy()
        compared = np.full((len(table), len(neighbours.COLUMNS)), np.nan)
        for key, own in table[table["program"].notna()].groupby("key"):
            compared[own.index], followed = self._peers.neighbours(key).compare(own, folds[own.index])
            self._followed.update(zip(own.index, followed, strict=True))
        table = table.join(pd.DataFrame(compared, columns=neighbours.COLUMNS))
        surprise = table["full"] - self._expected(problems, situations, folds, Kind.FULL_MARKS)
        is_first, before = table["back"] == 0, table.index - table["back"]
        error_lift, message_lift = self._peers.rate_after(table, folds)
        return table.assign(
            surprise=surprise,
            score_surprise=table["score"] - self._expected(problems, situations, folds, Kind.SCORE),
            first_surprise=surprise.where(situations == FIRST_TRY),
            surprise_after_failing=surprise.where(situations == AFTER_FAILING),
            surprise_after_passing=surprise.where(situations == AFTER_PASSING),
            is_first=is_first.astype(float),
            near_gain=(table["near_passing"] - table["near_passing"].to_numpy()[before]).mask(is_first),
            near_margin=table["near_passing"] - table["near_failing"],
            error_lift=np.where(table["error"].notna(), error_lift, np.nan),
            message_lift=np.where(table["message"].notna(), message_lift, np.nan),
        )

    def _previous_rows(self) -> np.ndarray:
        """Each query's previous attempt among the attempts, or -1."""
        table = self._attempts
        places = zip(table["timeline"], table["step"], table["key"], strict=True)
        rows = {place: row for row, place in enumerate(places)}
        attempts = (query.previous_attempt for query in self._queries)
        asked = zip(self._timelines.tolist(), attempts, self._problems.tolist(), strict=True)
        return np.array([rows[number, each.step, key] if each else -1 for number, each, key in asked], int)

    def _of_queries(self) -> pd.DataFrame:
        previous = self._attempts[[*chain(*_OF_THE_PREVIOUS_ATTEMPT.values()), "step", "full"]].reindex(self._previous)
        table = previous.reset_index(drop=True).join(self._means())
        situations = np.array(list(map(situation_after, table.pop("full"))), int)
        table["steps_since"] = self._ends - 1 - table.pop("step")
        table["problem_rate"] = logit(self._expected(self._problems, situations, self._folds, Kind.FULL_MARKS))
        table["stuck_rate"] = logit(self._peers.stuck_rate(self._problems, self._folds))
        table[list(_COUNTS)] = np.log1p(table[list(_COUNTS)].astype(float))
        table.loc[[query.settings.time_kind != CLOCK for query in self._queries], list(GROUPS["pace"])] = np.nan
        return table.astype(np.float32)

    def _means(self) -> pd.DataFrame:
        """The `_MEANS` over each query's history, from running sums: no query goes through its history again."""
        _, columns, decays, zeros = (np.array(each) for each in zip(*_MEANS.values(), strict=True))
        values, steps = self._attempts[columns].to_numpy(float), self._attempts["step"].to_numpy()
        values = np.stack([np.nan_to_num(values), ~np.isnan(values)], axis=-1)
        sums = np.zeros((len(self._queries), len(columns), 2))
        asked = pd.Series(self._timelines).groupby(self._timelines).indices
        for number, rows in self._attempts.groupby("timeline").indices.items():
            running = np.zeros((steps[rows[-1]] + 2, len(columns), 2))
            np.add.at(running, steps[rows] + 1, values[rows])
            for decay in set(decays):
                running[:, decays == decay] = lfilter([1], [1, -decay], running[:, decays == decay], axis=0)
            starts, ends = self._starts[asked[number]], self._ends[asked[number]]
            forgotten = decays ** (ends - starts)[:, None]
            sums[asked[number]] = running[ends] - forgotten[..., None] * running[starts]
        totals, weights = sums[..., 0], sums[..., 1]
        return pd.DataFrame(totals / np.where(weights + zeros > 1e-9, weights + zeros, np.nan), columns=list(_MEANS))


def _whose_history(query: Query) -> str:
    steps = query.history.timeline.steps
    return steps[0][0].student if steps else query.student
