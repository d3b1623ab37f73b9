"""The `datasets` builder of posts."""

from typing import Any

from datasets import DatasetDict

from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.builder import SplitBuilder
from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.splits import Assignment

from .reading import FEATURES, read_posts


class TopicsBuilder(SplitBuilder):
    def __init__(self, arguments: BaseDataArguments, trained: Assignment | None = None, table: Any = None) -> None:
        reading = read_posts(arguments, table)
        assignment = assign(reading.rows, "post", arguments, reading.source, trained)
        super().__init__(reading, reading.rows, FEATURES, assignment)


def load_dataset(data: Any, **settings: Any) -> DatasetDict:
    arguments, table = BaseDataArguments.of_call(data, settings)
    return TopicsBuilder(arguments, table=table).dataset()
