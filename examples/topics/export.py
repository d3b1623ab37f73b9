"""`hf-okt export topics`."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.export import Card, ExportArguments, write_export

from .builder import TopicsBuilder

_CARD = Card("topics", "Forum posts", "One row for each post.", {"post": "Its text", "topic": "Its topic"})


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt export topics", [BaseDataArguments, ExportArguments], argv)
    write_export(arguments, TopicsBuilder(data), _CARD, {})
