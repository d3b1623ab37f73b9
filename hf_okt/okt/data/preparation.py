"""Make a course ready for a model, in the one way that training, every command and the pipeline share."""

import copy
import logging
from collections.abc import Iterable

import pandas as pd

from hf_okt.core.errors import listing
from hf_okt.courses.course import Course
from hf_okt.courses.history import submissions_of
from hf_okt.courses.privacy.redaction import redacted, with_comments_stripped
from hf_okt.courses.problems import ProblemView
from hf_okt.courses.queries import Histories, QuerySettings
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.known_problems import Catalogue, with_known_statement
from hf_okt.okt.data.splitting import kept_rows
from hf_okt.okt.data.training_record import TrainingRecord

logger = logging.getLogger(__name__)


class PreparedCourse:
    """Problems are completed from the `record` of a trained model, programs are cleaned, and rows are filtered.

    `course` has all rows, and `kept` those that pass the filters.
    """

    def __init__(
        self,
        course: Course,
        arguments: DataArguments,
        record: TrainingRecord | None = None,
        classmates: Iterable[str] = (),
        quiet: bool = False,
    ) -> None:
        """`classmates` are further students whose ids are redacted. Unless `quiet`, it logs what it took out."""
        self.arguments = arguments
        self.settings = QuerySettings(arguments.label_type, arguments.max_history, course.time_kind)
        known = record.problems if record else {}
        course = copy.copy(course)
        given = course.problems
        course.problems = {name: with_known_statement(problem, known.get(name)) for name, problem in given.items()}
        if arguments.strip_comments:
            course = with_comments_stripped(course)
        if arguments.redact:
            others = [*classmates, *(record.students if record else ())]
            course = redacted(course, arguments.roster, arguments.encoding, others, known, quiet)
        self.course, self.catalogue = course, Catalogue(course, known)
        self.kept, left_out = kept_rows(course, arguments)
        if not quiet:
            for flag, count in left_out.items():
                logger.info("%s leaves out %s submissions.", flag, f"{count:,}")
        self._given = given

    @property
    def recalled_note(self) -> str | None:
        problems = self.catalogue.problems
        recalled = [name for name, given in self._given.items() if not ProblemView.of(given).is_same_as(problems[name])]
        if not recalled:
            return None
        return f"The data does not describe {listing(recalled)} in full, so the model's version is used."

    def histories(self, rows: pd.DataFrame | None = None) -> Histories:
        """Of the kept rows, or of the given ones."""
        return Histories(submissions_of(self.kept if rows is None else rows), self.catalogue.problems, self.settings)
