"""A stored model and its documents, made ready for `evaluate`, `predict` and `report`."""

from dataclasses import replace

from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.models.loading import BackboneLoadingArguments, Built, build, load_as_asked
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.builder import CorefBuilder
from hf_okt.coref.folder import load_model
from hf_okt.coref.inference import Predictor


def load(model: str, data: DataArguments, loading: BackboneLoadingArguments) -> tuple[Predictor, Built]:
    """Each document is in the split that it had in training."""
    loaded = load_as_asked(load_model, model, loading)
    predictor = Predictor(loaded, loaded.stored_tokenizer(trust_remote_code=loading.trust_remote_code), data)
    # A pushed model has no record of its documents, but its fold tells them where the corpus lists its folds.
    data = replace(data, fold=loaded.config.reading.get("fold"))
    return predictor, build(lambda: CorefBuilder(data, LocalRecord.read(model).assignment))
