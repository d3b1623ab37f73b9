"""From per-row results to figures."""

from collections.abc import Sequence

import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure, ratio
from hf_okt.core.evaluation.summary import Result


def figures(results: Sequence[Result], system: str = "model") -> dict[str, Figure]:
    rows = pd.DataFrame([result for result in results if result["system"] == system])
    return {"accuracy": Figure(ratio, rows[["post", "right"]].assign(count=1))}
