"""From per-row results to figures."""

from collections.abc import Sequence

import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure
from hf_okt.core.evaluation.summary import Result
from hf_okt.grading.metrics import FORMULAS


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    """Where results name a `question`, whole questions were held out, and are what intervals resample."""
    own = pd.DataFrame([result for result in results if result["system"] == system]).set_index("answer", drop=False)
    unit = "question" if "question" in own else "answer"
    rows = own[[unit, "given", "predicted"]].set_axis([unit, "a", "b"], axis=1).rename_axis(None)
    found = {metric: Figure(formula, rows) for metric, formula in FORMULAS.items()}
    # A rule that gives every answer one score has no correlation to compare with.
    return {metric: figure for metric, figure in found.items() if system == "model" or figure.value() is not None}
