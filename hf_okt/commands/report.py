"""`hf-okt report`: one HTML page of predictions, and of how far to trust them."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_okt.core.console import printable
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.report.page import write_page
from hf_okt.core.task import Task

logger = logging.getLogger(__name__)


def main(task: Task, argv: Sequence[str]) -> None:
    write_report(task, *task.parse_for_model("report", argv, task.report_flags))


def write_report(task: Task, model: str, data: Any, loading: Any, arguments: Any, *more: Any) -> None:
    output = arguments.output_for(*data.paths())
    report = task.report(task.load(model, data, loading), arguments, *more)
    if report and is_main_process():
        facts = [*report.facts, f"model: {Path(model).resolve().name}"]
        frame = {"title": report.title, "facts": facts, "trust": report.trust}
        write_page(output, report.package, report.template, **frame, **report.content)
        for _, sentence in report.trust.verdicts:
            print(printable(sentence))
        logger.info("Wrote %s. Open it in a browser; it holds some of the data, so share it with care.", output)
