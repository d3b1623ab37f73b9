"""How well probabilities predict right answers."""

import evaluate

from hf_okt.core.evaluation import bootstrap
from hf_okt.core.evaluation.metric_modules import defined_values, metric_info

FORMULAS = {"auc": bootstrap.auc, "accuracy": bootstrap.accuracy, "rmse": bootstrap.rmse}


class Answers(evaluate.Metric):
    """From probabilities and answers, 1 or 0: `auc`, unless all answers are alike, `accuracy` at 0.5, and `rmse`."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="float64", references="int8")

    def _compute(self, predictions: list[float], references: list[int]) -> dict[str, float]:
        return defined_values(FORMULAS, references, predictions)
