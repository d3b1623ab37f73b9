"""From documents, or raw text, to their clusters."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from hf_okt.core.distributed.processes import sharded_batches
from hf_okt.core.errors import UserError, listing
from hf_okt.core.pipelines import Texts, answer_texts
from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.collator import DataCollatorForConstrainedSeq2Seq
from hf_okt.coref.data.documents import Clusters, Document, Span, fault_of, flat, large_enough
from hf_okt.coref.data.segments import Segmenter, Source
from hf_okt.coref.data.words import split_text
from hf_okt.coref.generation.decoding import generate
from hf_okt.coref.generation.encoding import parse
from hf_okt.coref.generation.merging import link_names, merge
from hf_okt.coref.model.modeling import CorefModel

_DATA_SETTINGS = ("max_eval_length", "min_num_mentions")


class Predictor:
    """`data` gives the length of segments and the rule for singletons, where a document has none of its own."""

    def __init__(self, model: CorefModel, tokenizer: Any, data: DataArguments) -> None:
        self.model, self.data = model, data
        self.collator = DataCollatorForConstrainedSeq2Seq(tokenizer, model.config, model.start_token)
        self.segmenter = Segmenter(tokenizer, self.collator.markers)

    def __call__(self, documents: Sequence[Document], arguments: DecodingArguments) -> list[Clusters]:
        results = []
        for document, segments in zip(documents, self.by_segment(documents, arguments), strict=True):
            clusters = merge(segments)
            if arguments.link_names:
                clusters = link_names(clusters, flat(document["sentences"]))
            results.append(large_enough(clusters, self.min_num_mentions(document)))
        return results

    def min_num_mentions(self, document: Document) -> int | None:
        return document.get("min_num_mentions") or self.data.min_num_mentions

    def by_segment(self, documents: Sequence[Document], arguments: DecodingArguments) -> list[list[Clusters]]:
        def decoded(sources: list[Source]) -> list[Clusters]:
            outputs = generate(self.model, self.collator, sources, arguments.num_beams, arguments.max_opens)
            markers, affine = self.collator.markers, arguments.align_mode == "affine"
            return [parse(output, source, markers, affine) for output, source in zip(outputs, sources, strict=True)]

        segments = [
            self.segmenter(each, each.get("max_eval_length") or self.data.max_eval_length) for each in documents
        ]
        sources = [source for own in segments for source in own]
        found = iter(sharded_batches(decoded, sources, arguments.batch_size, lambda each: -len(each.ids), "Decoding"))
        return [list(islice(found, len(own))) for own in segments]


class Pipeline:
    def __init__(self, model: CorefModel, tokenizer: Any) -> None:
        self.model, self.tokenizer, stored = model, tokenizer, model.config.reading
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
