"""How well probabilities predict right answers."""

from collections.abc import Sequence

import evaluate
import pandas as pd

from hf_okt.core.evaluation import bootstrap
from hf_okt.core.evaluation.bootstrap import Figure
from hf_okt.core.evaluation.metric_modules import defined_values, metric_info
from hf_okt.core.evaluation.summary import Result

FORMULAS = {"auc": bootstrap.auc, "accuracy": bootstrap.accuracy, "rmse": bootstrap.rmse}


class Answers(evaluate.Metric):
    """From probabilities and answers, 1 or 0: `auc`, unless all answers are alike, `accuracy` at 0.5, and `rmse`."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="float64", references="int8")

    def _compute(self, predictions: list[float], references: list[int]) -> dict[str, float]:
        return defined_values(FORMULAS, references, predictions)


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    own = [result for result in results if result["system"] == system]
    ids = pd.Index([f"{result['student']}#{result['position']}" for result in own], dtype=object)
    rows = pd.DataFrame([(r["student"], r["correct"], r["probability"]) for r in own], ids, ["student", "a", "b"])
    return {metric: Figure(formula, rows) for metric, formula in FORMULAS.items()}
