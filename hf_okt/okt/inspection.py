"""`hf-okt inspect okt`: what was read, and what was skipped."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from hf_okt.core.arguments import option, parse_arguments
from hf_okt.courses.arguments import ReadingArguments
from hf_okt.courses.reading import read_course

logger = logging.getLogger(__name__)


@dataclass
class InspectionArguments:
    json: bool = option(False, "Print the counts as one JSON object.")


def main(argv: Sequence[str]) -> None:
    reading, arguments = parse_arguments("hf-okt inspect okt", [ReadingArguments, InspectionArguments], argv)
    course = read_course(reading)
    for warning in course.warnings:
        logger.warning(warning)
    counts = course.counts()
    if arguments.json:
        print(json.dumps(counts))
        return
    print(f"{course.source} (format: {course.format})")
    skipped = {f"skipped: {reason}": count for reason, count in counts.pop("skipped").items()}
    for name, count in (counts | (skipped or {"skipped": 0})).items():
        print(f"{count:>10,}  {name.replace('_', ' ')}")
