"""The flags of `hf-okt predict` that every task has, and the file that they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from hf_okt.core.arguments import option
from hf_okt.core.data.splits import SPLITS
from hf_okt.core.io.writing import RECORD_SUFFIXES, RECORDS_FORMAT_VERSION, check_output, write_records


@dataclass
class BasePredictionArguments:
    suffixes: ClassVar[tuple[str, ...]] = RECORD_SUFFIXES

    output: str = option("predictions.jsonl", "The file to write, as JSON Lines or CSV.")
    split: str = option("test", "What to predict. What the model has not met is in test.", choices=[*SPLITS, "all"])

    def output_for(self, *inputs: str | None) -> Path:
        """Call it before the long work: it refuses a file that cannot be written."""
        return check_output(self.output, self.suffixes, inputs)

    def write(self, path: Path, records: Sequence[Mapping[str, Any]]) -> None:
        write_records(path, [{**record, "format_version": RECORDS_FORMAT_VERSION} for record in records])
