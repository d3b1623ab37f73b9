"""How varied a set of programs is."""

import re

import evaluate

from hf_okt.core.evaluation.metric_modules import metric_info

WORD = r"\w+|[^\w\s]"


class Diversity(evaluate.Metric):
    """Gives `distinct_1` to `distinct_3`: the share of n-grams that are distinct, or None where there are none."""

    def _info(self) -> evaluate.MetricInfo:
        return metric_info(self, predictions="string")

    def _compute(self, predictions: list[str]) -> dict[str, float | None]:
        programs = [re.findall(WORD, program) for program in predictions]
        shares = {}
        for n in (1, 2, 3):
            grams = [tuple(words[start : start + n]) for words in programs for start in range(len(words) - n + 1)]
            shares[f"distinct_{n}"] = len(set(grams)) / len(grams) if grams else None
        return shares
