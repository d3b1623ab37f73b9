"""MUC, B-cubed, CEAF-e and mention F1, as the reference scorer of CoNLL-2012 defines them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from hf_okt.coref.data.documents import distinct

# What each measure's recall and precision are quotients of.
_QUOTIENTS = {
    "muc": (("links", "gold_links"), ("links", "predicted_links")),
    "b_cubed": (("recalled", "gold_mentions"), ("precise", "predicted_mentions")),
    "ceaf_e": (("similarity", "gold_clusters"), ("similarity", "predicted_clusters")),
    "mention": (("mentions", "gold_mentions"), ("mentions", "predicted_mentions")),
}
COUNTS = tuple(dict.fromkeys(name for pair in _QUOTIENTS.values() for quotient in pair for name in quotient))
METRICS = ("conll_f1", *(f"{measure}_f1" for measure in _QUOTIENTS))

Marked = Iterable[Iterable[Sequence[int]]]


def count(gold: Marked, predicted: Marked) -> dict[str, float]:
    """One document's `COUNTS`, which add up over documents. A repeated mention counts in its first cluster alone."""
    key, response = distinct(gold), distinct(predicted)
    owners = {span: number for number, cluster in enumerate(key) for span in cluster}
    shared = Counter((owners[span], n) for n, cluster in enumerate(response) for span in cluster if span in owners)
    similarity = np.zeros((len(key), len(response)))
    for (k, r), size in shared.items():
        similarity[k, r] = 2 * size / (len(key[k]) + len(response[r]))
    counts = {
        "mentions": shared.total(),
        "links": shared.total() - len(shared),
        "recalled": sum(size**2 / len(key[k]) for (k, _), size in shared.items()),
        "precise": sum(size**2 / len(response[r]) for (_, r), size in shared.items()),
        "similarity": float(similarity[linear_sum_assignment(similarity, maximize=True)].sum()),
    }
    for side, clusters in {"gold": key, "predicted": response}.items():
        size = sum(map(len, clusters))
        counts |= {f"{side}_mentions": size, f"{side}_clusters": len(clusters), f"{side}_links": size - len(clusters)}
    return counts


def scores(totals: Mapping[str, Any]) -> dict[str, Any]:
    """Each measure's `_recall`, `_precision` and `_f1`, and `conll_f1`. The totals are numbers or arrays."""
    found: dict[str, Any] = {}
    for measure, quotients in _QUOTIENTS.items():
        recall, precision = (_share(totals[part], totals[whole]) for part, whole in quotients)
        f1 = _share(2 * recall * precision, recall + precision)
        found |= {f"{measure}_recall": recall, f"{measure}_precision": precision, f"{measure}_f1": f1}
    return {"conll_f1": (found["muc_f1"] + found["b_cubed_f1"] + found["ceaf_e_f1"]) / 3, **found}


def score(gold: Iterable[Marked], predicted: Iterable[Marked]) -> dict[str, float]:
    """The `scores` of several documents."""
    counted = [count(*pair) for pair in zip(gold, predicted, strict=True)]
    totals = {name: sum(counts[name] for counts in counted) for name in COUNTS}
    return {name: float(value) for name, value in scores(totals).items()}


def _share(part: Any, whole: Any) -> Any:
    return part / np.where(whole == 0, 1, whole)
