"""The `datasets` builder of a course."""

import hashlib
import logging
from collections.abc import Iterator
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from hf_okt.core.errors import UserError
from hf_okt.core.splits import SPLITS, Assignment
from hf_okt.courses.course import Course
from hf_okt.courses.reading import read_course
from hf_okt.okt.arguments import DataArguments
from hf_okt.okt.rows import describe, row_features, to_rows
from hf_okt.okt.splitting import assign, kept_rows, leak_of

logger = logging.getLogger(__name__)
_CHUNK_ROWS = 10_000


class CourseBuilder(datasets.ArrowBasedBuilder):
    """One row per submission, in the splits train, validation and test. A split without rows is left out.

    The course is read anew each time and the cache is named after the rows themselves, so it cannot be stale.
    With an `assignment`, that is the split, and what it does not list is held out in `test`.
    """

    VERSION = datasets.Version("1.0.0")

    def __init__(
        self,
        course: Course,
        arguments: DataArguments,
        assignment: Assignment | None = None,
        cache_dir: str | None = None,
    ) -> None:
        self.course, self.arguments = course, arguments
        self.kept, left_out = kept_rows(course, arguments)
        self.assignment = assignment or assign(course, self.kept, arguments)
        self.leak = leak_of(self.kept, self.assignment)
        self._splits = self.kept[self.assignment.unit].map(self.assignment.splits).astype(object).fillna("test")
        self._problems = {name: describe(problem) for name, problem in course.problems.items()}
        for reason, count in course.skipped.items():
            logger.warning("Skipped %s rows of %s: %s.", f"{count:,}", course.source, reason)
        for flag, count in left_out.items():
            logger.info("%s leaves out %s submissions.", flag, f"{count:,}")
        for warning in filter(None, [*course.warnings, self.leak]):
            logger.warning(warning)
        super().__init__(cache_dir=cache_dir, dataset_name="hf_okt_course", config_name=self._digest())

    def dataset(self) -> datasets.DatasetDict:
        self.download_and_prepare()
        return self.as_dataset()

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for split in SPLITS:
            digest.update(split.encode())
            for _, table in self._generate_tables(split):
                digest.update(table.schema.serialize())
                for batch in table.to_batches():
                    digest.update(batch.serialize())
        return digest.hexdigest()[:32]

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=row_features(self.arguments.label_type))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in SPLITS if (self._splits == split).any()]

    def _generate_tables(self, split: str) -> Iterator[tuple[Any, pa.Table]]:
        rows = self.kept[self._splits == split]
        for chunk, start in enumerate(range(0, len(rows), _CHUNK_ROWS)):
            part = rows.iloc[start : start + _CHUNK_ROWS]
            yield chunk, to_rows(part, self._problems, self.arguments.label_type, self.arguments.max_history)


def load_dataset(data: Any, cache_dir: str | None = None, **settings: Any) -> datasets.DatasetDict:
    in_memory = isinstance(data, pd.DataFrame | datasets.Dataset)
    if unknown := settings.keys() - DataArguments.__dataclass_fields__.keys():
        raise UserError(f"load_dataset has no setting {min(unknown)!r}. It takes the data flags of `hf-okt train`.")
    arguments = DataArguments(data=None if in_memory else str(data), **settings)
    return CourseBuilder(read_course(arguments, data if in_memory else None), arguments, cache_dir=cache_dir).dataset()
