"""How well probabilities predict passing."""

import evaluate

from hf_okt.core.evaluation.bootstrap import OF_PROBABILITIES
from hf_okt.core.evaluation.metric_modules import defined_values, metric_info


class Outcomes(evaluate.Metric):
    """From probabilities and outcomes, 1 or 0: `auc`, `f1`, `accuracy`, `brier` and `calibration_error`.

    A figure that is not defined is None.
    """

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="float64", references="int8")

    def _compute(self, predictions: list[float], references: list[int]) -> dict[str, float | None]:
        return dict.fromkeys(OF_PROBABILITIES) | defined_values(OF_PROBABILITIES, references, predictions)
