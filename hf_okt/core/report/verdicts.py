"""Whether a model beats its baselines, in words that need no statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from hf_okt.core.evaluation.bootstrap import FEWEST_UNITS, Figure, paired
from hf_okt.core.report import charts

MODEL = "This model"


class Verdict(StrEnum):
    BETTER = "better"
    UNCLEAR = "no clear difference"
    WORSE = "worse"
    UNKNOWN = "too little data to tell"


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    axis: str
    is_share: bool = True
    higher_is_better: bool = True

    def text(self, value: float | None, signed: bool = False) -> str:
        if value is None:
            return "n/a"
        sign = "+" if signed else ""
        return f"{value * 100:{sign}.1f}{'' if signed else '%'}" if self.is_share else f"{value:{sign}.3f}"


@dataclass(frozen=True)
class Standing:
    """One system's figure. A rival's also has the model's figure minus its own, and the verdict on the model."""

    name: str
    value: float | None
    interval: Sequence[float] | None = None
    difference: float | None = None
    difference_interval: Sequence[float] | None = None
    verdict: Verdict = Verdict.UNKNOWN


@dataclass(frozen=True)
class Comparison:
    measure: Measure
    model: Standing
    rivals: list[Standing]

    def chart(self) -> charts.Chart:
        values = {s.name: (s.value, s.interval) for s in (self.model, *self.rivals) if s.value is not None}
        return charts.estimates(values, self.measure.axis, self.measure.is_share)


def verdict_of(interval: Sequence[float] | None, students: int, higher_is_better: bool = True) -> Verdict:
    """From the interval of the model's figure minus a rival's."""
    if interval is None or students < FEWEST_UNITS:
        return Verdict.UNKNOWN
    if interval[0] <= 0 <= interval[1]:
        return Verdict.UNCLEAR
    return Verdict.BETTER if (interval[0] > 0) == higher_is_better else Verdict.WORSE


def compare(measure: Measure, model: Figure, rivals: Mapping[str, Figure]) -> Comparison:
    standings = []
    for name, figure in rivals.items():
        pair = paired(model, figure)
        verdict = verdict_of(pair["interval"], figure.rows["student"].nunique(), measure.higher_is_better)
        standings.append(Standing(name, figure.value(), figure.interval(), pair["value"], pair["interval"], verdict))
    return Comparison(measure, Standing(MODEL, model.value(), model.interval()), standings)


def summaries(occasions: Mapping[str, Sequence[Comparison]]) -> list[tuple[bool, str]]:
    """Sentences on how the model stands, each after whether it beats every rival by every measure.

    An occasion is a phrase such as "in this class". Those with the same outcome share a sentence.
    """
    alike: dict[tuple[bool, str], list[str]] = {}
    for occasion, comparisons in occasions.items():
        alike.setdefault(_standing(comparisons), []).append(occasion)
    sentences = [(won, f"{_listed(phrases)}, {clause}.") for (won, clause), phrases in alike.items()]
    return [(won, sentence[0].upper() + sentence[1:]) for won, sentence in sentences]


def _standing(comparisons: Sequence[Comparison]) -> tuple[bool, str]:
    verdicts: dict[str, set[Verdict]] = {}
    for rival in (rival for comparison in comparisons for rival in comparison.rivals):
        verdicts.setdefault(f"“{rival.name}”", set()).add(rival.verdict)
    worse = [name for name, found in verdicts.items() if Verdict.WORSE in found]
    level = [name for name, found in verdicts.items() if name not in worse and found != {Verdict.BETTER}]
    if set().union(*verdicts.values()) <= {Verdict.UNKNOWN}:
        return False, "there is too little data to tell whether the model beats simple rules"
    if not worse and not level:
        return True, "the model beats each of the simple rules that it was set against"
    partly = " by every measure" if any(Verdict.BETTER in verdicts[name] for name in level) else ""
    parts = [f"is worse than {_rules(worse)}"] if worse else []
    if level:
        parts.append(f"does not clearly beat {_rules(level)}{partly}")
    return False, f"the model {', and '.join(parts)}"


def _rules(names: Sequence[str]) -> str:
    return f"the simple {'rule' if len(names) == 1 else 'rules'} {_listed(names)}"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
