"""The swap test: predict a submission from another student's history, cut at the same problem and attempt."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hf_okt.courses.history import History
from hf_okt.courses.problems import key_of
from hf_okt.courses.queries import Query

SWAPS: dict[str, Callable[[Query, History], Query]] = {
    "swapped_history": lambda query, other: replace(query, history=other),
    "swapped_state": lambda query, other: replace(query, history=other, context_history=query.history),
    "swapped_context": lambda query, other: replace(query, context_history=other),
}


def find_donors(held_out: Sequence[Query], seed: int) -> dict[Query, Query]:
    """For each query that has one, the query of another held-out student that stands at the same point."""
    points = {}
    standing_at: dict[tuple[str, int], dict[str, Query]] = defaultdict(dict)
    for query in sorted(held_out, key=lambda query: str(query.submission)):
        if query.history.length:
            points[query] = query.problem.id, query.history.tries(query.problem.id)
            standing_at[points[query]].setdefault(query.student, query)
    students = {point: list(queries) for point, queries in standing_at.items()}
    donors = {}
    for query, point in points.items():
        if len(others := students[point]) > 1:
            # Draw among all but the last student, who takes the place of the query's own.
            donor = others[key_of(seed, query.submission) % (len(others) - 1)]
            donors[query] = standing_at[point][others[-1] if donor == query.student else donor]
    return donors


def swapped(swap: str, queries: Sequence[Query], donors: Mapping[Query, Query]) -> list[Query]:
    return [SWAPS[swap](query, donors[query].history) for query in queries if query in donors]
