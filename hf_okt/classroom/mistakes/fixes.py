"""The real edits that took students from a failing program to a passing one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter

from rapidfuzz.distance import Levenshtein

from hf_okt.classroom.mistakes.edits import edits_between
from hf_okt.classroom.tokens import Tokens
from hf_okt.courses.history import Submission

_MOST_TIED = 10
_FEW_LINES = 3
_time = attrgetter("time")


@dataclass(frozen=True)
class Fix:
    """Two submissions of one student to one problem: `before` failed, and `after` passed."""

    before: Submission
    after: Submission
    is_next_step: bool
    """Whether `after` is known to be later. If not, the attempts have no order, and it is only a passing program."""


class Passes:
    """The passing programs of one problem, by who wrote them."""

    def __init__(self, passing: Iterable[Submission], tokens: Callable[[str], Tokens]) -> None:
        self._tokens = tokens
        self._of_student = defaultdict(list)
        for submission in sorted(passing, key=_time):
            if submission.code:
                self._of_student[submission.student, submission.term, submission.order_scope].append(submission)

    def after(self, failing: Submission) -> list[Submission]:
        """The student's first passes that are later in the same term, else those that tie with the failure."""
        own = self._of_student.get((failing.student, failing.term, failing.order_scope), [])
        later = bisect_right(own, failing.time, key=_time)
        moment = own[later].time if later < len(own) else failing.time
        return own[bisect_left(own, moment, key=_time) : bisect_right(own, moment, key=_time)][:_MOST_TIED]

    def smallest_fix(self, group: Iterable[Submission]) -> Fix | None:
        """A later attempt comes before one without an order. A program that passed unchanged is no fix."""
        fixes = [
            Fix(before, after, after.time > before.time)
            for before in group
            for after in self.after(before)
            if before.code is not None and before.code.strip() != (after.code or "").strip()
        ]
        return min(fixes, key=self._rank, default=None)

    def changed_lines(self, failing: Submission) -> tuple[int, ...]:
        """The lines that the student changed to pass, where these are few."""
        fix = self.smallest_fix([failing])
        if not fix or not (before := self._tokens(failing.code or "")).texts:
            return ()
        edits = edits_between(before, self._tokens(fix.after.code or ""))
        lines = sorted({line for edit in edits for line in edit.lines})
        return tuple(lines) if len(lines) <= _FEW_LINES else ()

    def _rank(self, fix: Fix) -> tuple[bool, bool, int]:
        before, after = (self._tokens(each.code or "").texts for each in (fix.before, fix.after))
        size = Levenshtein.distance(before, after)
        # Where only layout or comments changed, something outside the program has probably mended it.
        return not fix.is_next_step, size == 0, size
