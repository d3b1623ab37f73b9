"""From per-document counts to figures."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from hf_okt.core.evaluation.bootstrap import Figure, Weighted
from hf_okt.core.evaluation.summary import Result
from hf_okt.coref.scorer import COUNTS, METRICS, scores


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
