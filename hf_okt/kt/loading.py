"""A stored model and a log, made ready for `evaluate`, `predict` and `report`."""

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.models.loading import Built, LoadingArguments, build, load_as_asked
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.builder import KTBuilder
from hf_okt.kt.folder import load_model
from hf_okt.kt.inference import Predictor


def load(model: str, data: DataArguments, loading: LoadingArguments) -> tuple[Predictor, Built]:
    """Each student is in the split that they had in training."""
    predictor = Predictor(load_as_asked(load_model, model, loading))
    return predictor, build(lambda: KTBuilder(data, LocalRecord.read(model).assignment))
