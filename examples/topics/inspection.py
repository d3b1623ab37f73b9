"""`hf-okt inspect topics`."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.raw_data import InspectionArguments, show_reading

from .reading import read_posts


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt inspect topics", [BaseDataArguments, InspectionArguments], argv)
    reading = read_posts(data)
    show_reading(reading, arguments, {"words of a post": [len(post.split()) for post in reading.rows["post"]]})
