"""An outcome model takes queries and gives probabilities. A network, trees and a simple rule are all asked alike."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pandas as pd

from hf_okt.courses.queries import Query


class OutcomeModel(Protocol):
    def probabilities(self, queries: Sequence[Query]) -> Sequence[Iterable[float]]:
        """For each query, one for each of its `targets`: NaN for those that the model does not predict."""


def target_table(queries: Sequence[Query]) -> pd.DataFrame:
    """One line for each target of each query. `query` is its position among them, and `test` a test's name."""
    lines = [
        (position, query.submission, query.student, int(each.kind), each.key, each.test, each.previous, each.label)
        for position, query in enumerate(queries)
        for each in query.targets
    ]
    columns = ["query", "submission", "student", "kind", "key", "test", "previous", "label"]
    return pd.DataFrame(lines, columns=columns).astype({"query": int, "previous": float, "label": float})


def predict_outcomes(model: OutcomeModel, queries: Sequence[Query]) -> pd.DataFrame:
    """The lines of `target_table` that the model predicts, with their `probability`."""
    probabilities = [each for of_query in model.probabilities(queries) for each in of_query] if queries else []
    table = target_table(queries).assign(probability=probabilities).astype({"probability": float})
    return table.dropna(subset="probability")
