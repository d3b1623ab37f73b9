"""A trained model as a function of raw text."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hf_okt.core.errors import UserError, listing
from hf_okt.core.pipelines import Texts, answer_texts
from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.data.documents import Clusters, Span, fault_of
from hf_okt.coref.data.words import split_text
from hf_okt.coref.folder import load_model
from hf_okt.coref.inference import Predictor

_DATA_SETTINGS = ("max_eval_length", "min_num_mentions")


class Pipeline:
    def __init__(self, model: str | Path, **options: Any) -> None:
        self.model = load_model(model, **options)
        self.tokenizer = self.model.stored_tokenizer(options.get("token"), options.get("trust_remote_code", False))
        stored = self.model.config.reading
        self._data = DataArguments(**{name: stored[name] for name in _DATA_SETTINGS if name in stored})

    def __call__(self, text: Texts, **settings: Any) -> Any:
        """Return `{"clusters": [[{"start": ..., "end": ..., "text": ...}, ...], ...]}`, in the order of the text.

        A mention is `text[start:end]`. For a batch, pass a list of texts or of `{"text": ...}`, and get a list. The
        settings are those of `DecodingArguments`, `max_eval_length` and `min_num_mentions`.
        """
        known = [*asdict(DecodingArguments()), *_DATA_SETTINGS]
        if unknown := settings.keys() - set(known):
            raise UserError(f"The pipeline has no setting {min(unknown)!r}. It has {listing(known, len(known))}.")
        data = replace(self._data, **{name: settings.pop(name) for name in _DATA_SETTINGS if name in settings})
        return answer_texts(text, lambda texts: self._clusters(texts, data, DecodingArguments(**settings)))

    def _clusters(self, texts: list[str], data: DataArguments, decoding: DecodingArguments) -> list[dict[str, Any]]:
        split = [split_text(each) for each in texts]
        documents = [{"sentences": sentences, "speakers": None, "clusters": None} for sentences, _ in split]
        for fault in filter(None, map(fault_of, documents)):
            raise UserError(f"The text cannot be read: {fault}")
        found = Predictor(self.model, self.tokenizer, data)(documents, decoding)
        return list(map(_in_characters, found, texts, (places for _, places in split)))


def _in_characters(clusters: Clusters, text: str, places: Sequence[Span]) -> dict[str, Any]:
    spans = ([(places[first][0], places[last][1]) for first, last in cluster] for cluster in clusters)
    return {"clusters": [[{"start": a, "end": b, "text": text[a:b]} for a, b in cluster] for cluster in spans]}
