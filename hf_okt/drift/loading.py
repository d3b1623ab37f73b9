"""A stored model and its data, made ready for `evaluate`, `predict` and `report`."""

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, build, load_as_asked
from hf_okt.drift.arguments import DataArguments
from hf_okt.drift.builder import DriftBuilder
from hf_okt.drift.folder import load_model
from hf_okt.drift.inference import Predictor


def load_predictor(model: str, loading: BackboneLoadingArguments) -> Predictor:
    return Predictor(load_as_asked(load_model, model, loading), trust_remote_code=loading.trust_remote_code)


def load(model: str, data: DataArguments, loading: BackboneLoadingArguments) -> tuple[Predictor, Built]:
    """Each row is in the split that it had in training."""
    predictor = load_predictor(model, loading)
    labels = predictor.model.config.labels
    return predictor, build(lambda: DriftBuilder(data, LocalRecord.read(model).assignment, labels))
