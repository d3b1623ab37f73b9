"""From per-row results to figures, and to the matrix of trained-until by tested-on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure
from hf_okt.core.evaluation.summary import Result
from hf_okt.drift import metrics


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    """A result has the `predictions` of each stage, and the `stage` that first trained on its period."""
    own = pd.DataFrame([result for result in results if result["system"] == system])
    labels, stages = pd.Index(sorted(set(own["label"]))), len(own["predictions"][0])
    rows = pd.DataFrame(
        {"text": own["id"], "a": labels.get_indexer(own["label"]), "period": own["period"].factorize()[0]}
        | {"stage": own["stage"]}
        | {n: labels.get_indexer(each) for n, each in enumerate(zip(*own["predictions"], strict=True))}
    ).set_index(own["id"] + "#" + own.groupby("id").cumcount().astype(str))
    later = rows["stage"] == stages
    after = rows[later] if later.any() else rows
    found = {
        "accuracy": Figure(metrics.of_matrix(metrics.mean_of_last), after),
        "worst_accuracy": Figure(metrics.of_matrix(metrics.worst_of_last), after),
        "in_period_accuracy": Figure(metrics.accuracy, rows.loc[~later, ["text", "a", stages - 1]]),
    }
    if stages > 1:
        found["stream_accuracy"] = Figure(metrics.of_matrix(metrics.mean_ahead), rows[rows["stage"] > 0])
        found["stream_worst_accuracy"] = Figure(metrics.of_matrix(metrics.worst_ahead), rows[rows["stage"] > 0])
        found["forgetting"] = Figure(metrics.of_matrix(metrics.forgetting), rows[rows["stage"] < stages - 1])
    return {metric: figure for metric, figure in found.items() if len(figure.rows)}


def matrix(results: Sequence[Result], trained_until: Sequence[str], periods: Sequence[str]) -> dict[str, Any]:
    """`accuracy` has, for each system, a row for each of `trained_until` and a column for each of `tested_on`."""
    table = pd.DataFrame(results)
    right = pd.DataFrame(np.array(table["predictions"].tolist(), object) == table["label"].to_numpy(object)[:, None])
    shares = right.groupby([table["system"], table["period"]]).mean()
    own = table[table["system"] == "model"].groupby("period")["stage"].agg(["size", "first"]).loc[list(periods)]
    return {
        "trained_until": list(trained_until),
        "tested_on": list(periods),
        "rows": own["size"].tolist(),
        "stage": own["first"].tolist(),
        "accuracy": {
            name: shares.loc[name].loc[list(periods)].T.to_numpy().tolist() for name in table["system"].unique()
        },
    }
