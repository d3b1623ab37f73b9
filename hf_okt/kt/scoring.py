"""From per-row results to figures."""

from collections.abc import Sequence

import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure
from hf_okt.core.evaluation.summary import Result
from hf_okt.kt.metrics import FORMULAS


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    own = [result for result in results if result["system"] == system]
    ids = pd.Index([f"{result['student']}#{result['position']}" for result in own], dtype=object)
    rows = pd.DataFrame([(r["student"], r["correct"], r["probability"]) for r in own], ids, ["student", "a", "b"])
    return {metric: Figure(formula, rows) for metric, formula in FORMULAS.items()}
