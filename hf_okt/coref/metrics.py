"""The scorer as an `evaluate` module."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import datasets
import evaluate
import numpy as np
import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure, Weighted
from hf_okt.core.evaluation.metric_modules import metric_info
from hf_okt.core.evaluation.summary import Result
from hf_okt.coref.scorer import COUNTS, METRICS, score, scores

_CITATION = "Pradhan et al., Scoring Coreference Partitions of Predicted Mentions, ACL 2014"


class Coreference(evaluate.Metric):
    """Gives `conll_f1`, and the `_recall`, `_precision` and `_f1` of `muc`, `b_cubed`, `ceaf_e` and `mention`.

    It takes each document's clusters of [first word, last word].
    """

    def _info(self) -> evaluate.MetricInfo:
        clusters = [[[datasets.Value("int64")]]]
        return metric_info(self, _CITATION, predictions=clusters, references=clusters)

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        return score(references[:], predictions[:])


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    """Each metric over all documents. Where there are several corpora, also `CORPUS/metric`."""
    own = pd.DataFrame([result for result in results if result["system"] == system])
    rows = own[["document", *COUNTS]].rename(columns={"gold_mentions": "a"}).set_axis(own["document"].tolist())
    parts = {f"{corpus}/": rows[(own["corpus"] == corpus).to_numpy()] for corpus in own["corpus"].dropna().unique()}
    return {
        prefix + metric: Figure(partial(_formula, metric), part)
        for prefix, part in {"": rows, **parts}.items()
        for metric in METRICS
    }


def _formula(metric: str, *columns: np.ndarray) -> Weighted:
    return lambda weights: scores({name: weights @ part for name, part in zip(COUNTS, columns, strict=True)})[metric]
