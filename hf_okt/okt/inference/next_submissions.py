"""Place submissions-to-be after all that their students have done."""

import json
import math
from typing import Any

import pandas as pd


def has_several_scopes(table: pd.DataFrame) -> bool:
    return bool((table.groupby("student")["order_scope"].nunique(dropna=False) > 1).any())


def followed_by(known: pd.DataFrame, ahead: pd.DataFrame, every: pd.DataFrame, max_history: int) -> pd.DataFrame:
    """One table of submissions, in which those `ahead` tie at the end of time, so that none sees another.

    A history is cut every `max_history` steps, which could leave a forecast only the few steps after a cut. So a longer
    one is followed on a copy of its latest steps, in a scope of its own.
    """
    scopes = list(map(_Scopes(known, every).of, ahead["student"], ahead["problem"]))
    timeline = [known["student"], known["order_scope"]]
    steps_back = known["time"].groupby(timeline, dropna=False).rank(method="dense", ascending=False)
    too_long = steps_back.groupby(timeline, dropna=False).transform("max") > max_history
    recent = known[too_long & (steps_back <= max_history)]
    copied = set(zip(recent["student"], recent["order_scope"], strict=True))
    recent = recent.assign(**{name: list(map(_of_copy, recent[name])) for name in ("submission", "order_scope")})
    pairs = zip(ahead["student"], scopes, strict=True)
    ahead = ahead.assign(time=math.inf, order_scope=[_of_copy(s) if (who, s) in copied else s for who, s in pairs])
    table = pd.concat([part.astype(object) for part in (known, recent, ahead)], ignore_index=True)
    return table.where(table.notna(), None).astype({"time": float, "score": float})


def _of_copy(name: str | None) -> str:
    return json.dumps(["recent", name])


class _Scopes:
    """Where a student's times compare only within an `order_scope`, the one in which they go on to a problem."""

    def __init__(self, known: pd.DataFrame, every: pd.DataFrame) -> None:
        self._own = dict(zip(zip(known["student"], known["problem"], strict=True), known["order_scope"], strict=True))
        self._of_student = {name: list(dict.fromkeys(rows)) for name, rows in known.groupby("student")["order_scope"]}
        self._of_problem = {name: set(rows) for name, rows in every.groupby("problem")["order_scope"]}
        self._divided = has_several_scopes(every)

    def of(self, student: str, problem: str) -> Any:
        if (student, problem) in self._own:
            return self._own[student, problem]
        usual = self._of_problem.get(problem, ())
        scopes = self._of_student.get(student, ())
        return next((scope for scope in scopes if scope in usual or not self._divided), None)
