"""The view of a report that sets the model against its baselines, made of what `evaluate` finds."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_okt.core.arguments import option
from hf_okt.core.evaluation.metrics_file import METRICS_FILE, METRICS_FORMAT_VERSION
from hf_okt.core.io.writing import check_output, read_json
from hf_okt.core.report.page import REPORT_SUFFIXES, counted, write_page
from hf_okt.core.report.verdicts import MODEL, Comparison, Measure, Standing, summaries, verdict_of

logger = logging.getLogger(__name__)


@dataclass
class BaseReportArguments:
    output: str = option("report.html", "The HTML file to write.")

    def output_for(self, *inputs: str | None) -> Path:
        """Call it before the long work: it refuses a file that cannot be written."""
        return check_output(self.output, REPORT_SUFFIXES, inputs)


@dataclass(frozen=True)
class Trust:
    """`verdicts` are sentences, each after whether it is good news."""

    verdicts: list[tuple[bool, str]]
    method: str
    rules: dict[str, str]
    comparisons: list[Comparison]
    notes: list[str]


def stored_evaluation(model: str, weights: str) -> dict[str, Any] | None:
    """The evaluation in the model's folder, if it is of the weights with this digest."""
    path = Path(model, METRICS_FILE)
    summary = read_json(path, METRICS_FORMAT_VERSION) if path.is_file() else {}
    return summary if summary.get("weights") == weights else None


def trust_in(
    summary: Mapping[str, Any] | None,
    measures: Mapping[str, Measure],
    rules: Mapping[str, tuple[str, str]],
    notes: Sequence[str] = (),
) -> Trust:
    """From a `scoring.evaluation`. `measures` are the metrics to show; `rules` gives baselines a name and a meaning."""
    if summary is None:
        unchecked = "The model is unchecked. Run hf-okt evaluate on data with known answers, then report again."
        return Trust([(False, unchecked)], "", {}, [], list(notes))
    shown = [metric for metric in measures if metric in summary["model"]]
    comparisons = [_comparison(summary, metric, measures[metric], rules) for metric in shown]
    units = counted(max(summary["units"].values()), summary["unit"])
    verdicts = summaries({f"on the {summary['settings']['split']} split": comparisons})
    verdicts += [(False, "These figures flatter the model: it could see what it was to predict.")] * summary["leaking"]
    return Trust(
        verdicts,
        f"The {summary['settings']['split']} split of {summary['data']}: {units}.",
        dict(rules[name] for name in summary["baselines"] if name in rules),
        comparisons,
        list(dict.fromkeys([*notes, *summary["notes"]])),
    )


def _comparison(
    summary: Mapping[str, Any], metric: str, measure: Measure, rules: Mapping[str, tuple[str, str]]
) -> Comparison:
    rivals = [
        Standing(
            rules[name][0],
            summary["baselines"][name][metric],
            summary["intervals"][name][metric],
            differences[metric]["value"],
            differences[metric]["interval"],
            verdict_of(differences[metric]["interval"], summary["units"][metric], measure.higher_is_better),
        )
        for name, differences in summary["differences"].items()
        if metric in differences and name in rules
    ]
    return Comparison(measure, Standing(MODEL, summary["model"][metric], summary["intervals"]["model"][metric]), rivals)


def write_report(path: Path, package: str, title: str, facts: Sequence[str], trust: Trust, **content: Any) -> None:
    """Fill the package's `report.html.jinja`, which extends `checked.html.jinja`."""
    write_page(path, package, "report.html.jinja", title=title, facts=facts, trust=trust, **content)
    for _, sentence in trust.verdicts:
        print(sentence)
    logger.info("Wrote %s. Open it in a browser; it holds some of the data, so share it with care.", path)
