"""`--as_of`: the moment up to which a course's submissions are known."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime, time

from hf_okt.core.errors import UserError
from hf_okt.courses.course import SECONDS_SINCE_1970, Course


def time_text(moment: float, dated: bool) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}" if dated else f"{moment:.15g}"


def cutoff_of(as_of: str | None, course: Course) -> float:
    """The last time that counts. A date counts to the end of its day, and a time without a zone is UTC."""
    if as_of is None:
        return math.inf
    if not course.timed:
        raise UserError(f"--as_of needs a `time` column, and {course.source} has none.")
    dated, times = course.has_clock, course.submissions["time"]
    with suppress(ValueError):
        return _moment(as_of.strip()) if dated else _finite(as_of)
    example = "a date such as 2024-03-14 or 2024-03-14T09:30+01:00" if dated else "a number"
    raise UserError(
        f"--as_of {as_of}: the times of {course.source} run from {time_text(times.min(), dated)} to "
        f"{time_text(times.max(), dated)}. Give {example}."
    )


def _moment(text: str) -> float:
    with suppress(ValueError):
        if SECONDS_SINCE_1970[0] <= float(text) <= SECONDS_SINCE_1970[1]:
            return float(text)
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max, UTC).timestamp()
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
