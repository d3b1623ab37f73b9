"""A stored model and graded answers, made ready for `evaluate` and `report`."""

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, build, load_as_asked
from hf_okt.grading.arguments import DataArguments
from hf_okt.grading.builder import GradingBuilder
from hf_okt.grading.inference import Predictor


def load(model: str, data: DataArguments, loading: BackboneLoadingArguments) -> tuple[Predictor, Built]:
    """Each answer is in the split that it had in training."""
    built = build(lambda: GradingBuilder(data, LocalRecord.read(model).assignment))
    return load_as_asked(Predictor, model, loading), built
