"""The swap test: predict a submission from another student's history, cut at the same problem and attempt."""

from collections import defaultdict
from collections.abc import Sequence

from hf_okt.courses.history import Histories
from hf_okt.okt.data.rows import key_of

SWAPS = {
    "swapped_history": ("state_from", "context_from"),
    "swapped_state": ("state_from",),
    "swapped_context": ("context_from",),
}


def find_donors(histories: Histories, held_out: Sequence[str], seed: int) -> dict[str, str]:
    """For each submission that has one, a submission of another held-out student that stands at the same point."""
    points = {}
    standing_at: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for name in sorted(held_out):
        submission = histories.submissions[name]
        if histories[name].length:
            previous = histories[name].previous_attempt(submission.problem)
            points[name] = submission.problem, previous.number if previous else 0
            standing_at[points[name]].setdefault(submission.student, name)
    students = {point: list(submissions) for point, submissions in standing_at.items()}
    donors = {}
    for name, point in points.items():
        if len(others := students[point]) > 1:
            # Draw among all but the last student, who takes the place of the submission's own.
            donor = others[key_of(seed, name) % (len(others) - 1)]
            donors[name] = standing_at[point][others[-1] if donor == histories.submissions[name].student else donor]
    return donors


def swapped_rows(swap: str, submissions: Sequence[str], donors: dict[str, str]) -> list[dict[str, str]]:
    return [{"submission": name, **dict.fromkeys(SWAPS[swap], donors[name])} for name in submissions if name in donors]
