"""How well probabilities predict passing."""

import datasets
import evaluate
import numpy as np
from sklearn import metrics

from hf_okt.core.intervals import calibration_error


class Outcomes(evaluate.Metric):
    """Gives `auc`, `f1`, `accuracy`, `brier` and `calibration_error`. A figure that is not defined is None."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="AUC, F1 and accuracy at 0.5, Brier score and expected calibration error.",
            citation="",
            inputs_description="predictions: probabilities of passing; references: 1 for a pass, 0 for a failure.",
            features=datasets.Features(predictions=datasets.Value("float64"), references=datasets.Value("int8")),
        )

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
