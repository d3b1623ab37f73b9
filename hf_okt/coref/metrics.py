"""The scorer as an `evaluate` module."""

from typing import Any

import datasets
import evaluate

from hf_okt.core.evaluation.metric_modules import metric_info
from hf_okt.coref.scorer import score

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
