"""A stored model and its data, made ready for `evaluate`, `predict` and `report`."""

from collections.abc import Sequence
from typing import Any

from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, build, load_as_asked, parse_for_model

from .builder import TopicsBuilder
from .pipeline import Pipeline


def load(command: str, argv: Sequence[str], flags: type) -> tuple[Pipeline, Built, Any, list[str]]:
    """With the command's own `flags`, and the files that no output may replace."""
    model, data, loading, arguments = parse_for_model(command, argv, BaseDataArguments, BackboneLoadingArguments, flags)
    built = build(lambda: TopicsBuilder(data, LocalRecord.read(model).assignment))
    return load_as_asked(Pipeline, model, loading), built, arguments, data.paths()
