"""How well probabilities predict passing."""

import evaluate
import numpy as np
from sklearn import metrics

from hf_okt.core.evaluation.bootstrap import calibration_error
from hf_okt.core.evaluation.metric_modules import metric_info


class Outcomes(evaluate.Metric):
    """From probabilities and outcomes, 1 or 0: `auc`, `f1`, `accuracy`, `brier` and `calibration_error`.

    A figure that is not defined is None.
    """

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="float64", references="int8")

    def _compute(self, predictions: list[float], references: list[int]) -> dict[str, float | None]:
        labels, probabilities = np.array(references), np.array(predictions)
        predicted = probabilities >= 0.5
        return {
            "auc": float(metrics.roc_auc_score(labels, probabilities)) if 0 < labels.mean() < 1 else None,
            "f1": float(metrics.f1_score(labels, predicted)) if (labels | predicted).any() else None,
            "accuracy": float(metrics.accuracy_score(labels, predicted)),
            "brier": float(metrics.brier_score_loss(labels, probabilities, pos_label=1)),
            "calibration_error": float(calibration_error(labels, probabilities)(np.ones(len(labels)))),
        }
