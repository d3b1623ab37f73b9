"""`hf-okt export coref`: documents as Parquet, with their splits and a card."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.export import Card, ExportArguments, write_export
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.builder import CorefBuilder

_CARD = Card(
    "coref",
    "Documents with coreference",
    "One row per document, with its words and its clusters of mentions. The source's licence applies.",
    {
        "document": "An id",
        "sentences": "For each sentence, its words",
        "speakers": "For each word of each sentence, its speaker; or null",
        "clusters": "For each cluster, its mentions as [first word, last word], counted from 0 through the document",
        "corpus": "In joint data, the document's corpus",
        "min_num_mentions": "The size below which clusters were left out, or null",
        "max_length": "The corpus's own length of segments in training, or null",
        "max_eval_length": "The same in evaluation",
    },
)


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt export coref", [DataArguments, ExportArguments], argv)
    write_export(arguments, CorefBuilder(data), _CARD, {"min_num_mentions": data.min_num_mentions, "fold": data.fold})
