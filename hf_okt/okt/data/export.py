"""`hf-okt export okt`: a course as Parquet, with its splits and a card."""

import logging
from dataclasses import dataclass

from hf_okt.core.arguments import option
from hf_okt.core.data.export import MANIFEST, Card, Export, ExportArguments
from hf_okt.courses.formats.exported import manifest_of
from hf_okt.courses.privacy.redaction import pseudonymised, read_key
from hf_okt.courses.reading import read_course
from hf_okt.okt.builder import CourseBuilder
from hf_okt.okt.data.arguments import DataArguments

logger = logging.getLogger(__name__)

_ON_THE_CARD = ("attempts", "label_type", "problems", "subsample", "max_history")
_COLUMNS = {
    "submission, student, problem": "Ids",
    "code": "The program; null where it is missing",
    "time": "A number for the `order` below. Equal times are ties",
    "order_scope": "Where it is set, a student's times compare only within one scope",
    "score, label": "The score from 0 to 1, and the same as `label_type` puts it",
    "tests": "For each of `test_cases`: 1 for passed, 0 for failed, null for not run",
    "error, message": "The kind of error and its text, where the course has them",
    "embedding, term": "A code vector and the cohort, where the course has them",
    "statement, language, starter, test_cases": "The problem",
    "max_history": "The most steps of history that a prediction sees",
    "time_kind": "`clock` where times are seconds since 1970, else `order`",
}


@dataclass
class CourseExportArguments(ExportArguments):
    pseudonym_key_file: str | None = option(
        None, "A file with a secret key. Student ids become pseudonyms under it, and --redact is implied."
    )


def export(data: DataArguments, arguments: CourseExportArguments) -> Export:
    key = None if arguments.pseudonym_key_file is None else read_key(arguments.pseudonym_key_file)
    data.redact |= key is not None  # An id left in a program would undo its pseudonym.
    # Split first, so that pseudonyms move no student out of the split that training gives them.
    builder = CourseBuilder(read_course(data), data)
    if key:
        rows = pseudonymised(builder.kept, key)
        builder.parts = {split: rows[rows.index.isin(part.index)] for split, part in builder.parts.items()}
    settings = {name: getattr(data, name) for name in _ON_THE_CARD} | {"order": builder.course.order}
    manifest = manifest_of(builder.course, data.problems or builder.course.problems)
    if key is None and (data.redact or data.strip_comments):
        logger.warning("The rows keep their student ids. --pseudonym_key_file replaces them.")
    return Export(builder, _card(builder, key is not None), settings, manifest)


def _card(builder: CourseBuilder, pseudonyms: bool) -> Card:
    data = builder.arguments
    done = {
        "replaced student ids with keyed pseudonyms": pseudonyms,
        "redacted e-mail addresses and student ids in the programs": data.redact,
        "redacted a roster's names": data.roster,
        "stripped comments": data.strip_comments,
    }
    measures = "; ".join(measure for measure, taken in done.items() if taken)
    if measures and not pseudonyms:
        measures += ". It left the ids in the rows as they were"
    paragraphs = [
        f"**This is students' work.** The export {measures or 'left ids and programs as they were'}. Times and style "
        f"can still identify a student. The rows hold the beginnings of the tests, and `{MANIFEST}` holds them "
        "whole, with any reference solutions.",
        builder.leak,
        "The data set has one row per submission to a programming course.",
    ]
    description, counted = "\n\n".join(filter(None, paragraphs)), {"student": "Students", "problem": "Problems"}
    return Card("okt", "Programming submissions", description, _COLUMNS, ["education", "code"], counted)
