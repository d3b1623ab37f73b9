"""From documents to their clusters."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from hf_okt.core.distributed.processes import batched, sharded
from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.collator import DataCollatorForConstrainedSeq2Seq
from hf_okt.coref.data.documents import Clusters, Document, flat, large_enough
from hf_okt.coref.data.segments import Segmenter, Source
from hf_okt.coref.generation.decoding import generate
from hf_okt.coref.generation.encoding import parse
from hf_okt.coref.generation.merging import link_names, merge
from hf_okt.coref.model.modeling import CorefModel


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

        def in_batches(sources: Sequence[Source]) -> list[Clusters]:
            return batched(decoded, sources, arguments.batch_size, lambda source: -len(source.ids), "Decoding")

        segments = [
            self.segmenter(each, each.get("max_eval_length") or self.data.max_eval_length) for each in documents
        ]
        found = iter(sharded(in_batches, [source for own in segments for source in own]))
        return [list(islice(found, len(own))) for own in segments]
