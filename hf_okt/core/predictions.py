"""What `hf-okt predict` shares among tasks: its flags and its file."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hf_okt.core.arguments import option
from hf_okt.core.data.splits import SPLITS
from hf_okt.core.distributed.processes import is_main_process
from hf_okt.core.io.writing import RECORD_SUFFIXES, RECORDS_FORMAT_VERSION, check_output, write_records

logger = logging.getLogger(__name__)


@dataclass
class BasePredictionArguments:
    output: str = option("predictions.jsonl", "The file to write, as JSON Lines or CSV.")
    split: str = option("test", "What to predict. What the model has not met is in test.", choices=[*SPLITS, "all"])

    def output_for(self, *inputs: str | None, suffixes: tuple[str, ...] = RECORD_SUFFIXES) -> Path:
        """Call it before the long work: it refuses a file that cannot be written."""
        return check_output(self.output, suffixes, inputs)


def write_predictions(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    if is_main_process():
        versioned = [{**record, "format_version": RECORDS_FORMAT_VERSION} for record in records]
        write_records(path, versioned)
        logger.info("Wrote %s predictions to %s.", f"{len(versioned):,}", path)
