"""`hf-okt export`: a data set as Parquet, with its splits and a card."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.export import write_export
from hf_okt.core.task import Task


def main(task: Task, argv: Sequence[str]) -> None:
    data, arguments = parse_arguments(f"hf-okt export {task.name}", [task.data_flags, task.export_flags], argv)
    write_export(arguments, task.export(data, arguments))
