"""Staying stuck: after a failed attempt at an unsolved problem, no full marks in the next three, giving up included."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from hf_okt.courses.course import CLOCK
from hf_okt.courses.history import Attempt, Timeline
from hf_okt.courses.queries import Histories, Query

ATTEMPTS = 3
QUIET_SECONDS = 7 * 24 * 3600
"""A student has given up only if the log goes on for this long without another attempt."""
_FEWEST_RETRIED = 0.05
"""Where a smaller share of the setbacks has a later attempt, the log does not record retries in order, and has none."""


class Setback(NamedTuple):
    """A failed attempt at a problem that its student had not solved."""

    attempt: Attempt
    query: Query
    """Of the student's next submission to the problem, as things stood just after the attempt."""
    failures: int
    """How many of their submissions to the problem have failed so far."""
    stayed_stuck: bool | None
    """None where the log ends too soon to tell. It is the future."""


def setbacks(histories: Histories, until: float | None = None) -> list[Setback]:
    """`until` is when the log was taken. By default, each term's log ends with its last submission."""
    ends: dict[str | None, float] = {}
    for each in histories.submissions.values():
        ends[each.term] = max(each.time, ends.get(each.term, each.time))
    if until is not None and ends:
        ends[max(ends, key=ends.__getitem__)] = until
    found = []
    for timeline in histories.timelines:
        for attempts in timeline.attempts.values():
            last = attempts[-1].submissions[0]
            has_ended = histories.settings.time_kind != CLOCK or last.time <= ends[last.term] - QUIET_SECONDS
            for position, failures in _failed_until_solved(attempts):
                attempt, later = attempts[position], attempts[position + 1 : position + 1 + ATTEMPTS]
                query = _just_after(attempt, timeline, histories.recorded[attempt.submissions[0].submission])
                found.append(Setback(attempt, query, failures, _stayed_stuck(later, has_ended)))
    retried = sum(each.attempt is not each.query.history.timeline.attempts[each.query.problem.id][-1] for each in found)
    return found if retried >= _FEWEST_RETRIED * len(found) else []


def after_setback(query: Query) -> Query | None:
    """The query as it stood just after its previous attempt, if that was a setback."""
    attempt, timeline = query.previous_attempt, query.history.timeline
    if attempt is None or attempt.score is None:
        return None
    if any(_passed(each) for each in timeline.attempts[query.problem.id] if each.step <= attempt.step):
        return None
    return _just_after(attempt, timeline, query)


def _just_after(attempt: Attempt, timeline: Timeline, query: Query) -> Query:
    moment = math.nextafter(attempt.submissions[0].time, math.inf)
    return Query(
        query.student, query.problem, moment, timeline.before(moment, query.settings.max_history), query.settings
    )


def _passed(attempt: Attempt) -> bool:
    return any(each.score == 1 for each in attempt.submissions)


def _failed_until_solved(attempts: list[Attempt]) -> Iterator[tuple[int, int]]:
    failures = 0
    for position, attempt in enumerate(attempts):
        if _passed(attempt):
            return
        if attempt.score is not None:
            failures += sum(each.score is not None for each in attempt.submissions)
            yield position, failures


def _stayed_stuck(later: list[Attempt], has_ended: bool) -> bool | None:
    if any(map(_passed, later)):
        return False
    if any(attempt.score is None for attempt in later) or (len(later) < ATTEMPTS and not has_ended):
        return None
    return True
