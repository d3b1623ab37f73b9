"""`hf-okt inspect coref`: what was understood of the documents, and what was skipped."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.raw_data import InspectionArguments, show_reading
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.documents import nested
from hf_okt.coref.data.reading import read_documents


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt inspect coref", [DataArguments, InspectionArguments], argv)
    reading = read_documents(data)
    rows = reading.rows
    clusters = [cluster for own in rows["clusters"] for cluster in own or ()]
    mentions = [[span for cluster in own or () for span in cluster] for own in rows["clusters"]]
    lengths = {
        "words of a document": [sum(map(len, sentences)) for sentences in rows["sentences"]],
        "words of a sentence": [len(sentence) for sentences in rows["sentences"] for sentence in sentences],
        "words of a mention": [last + 1 - first for own in mentions for first, last in own],
        "mentions of an entity": list(map(len, clusters)),
    }
    counts = {
        "singletons": sum(len(cluster) == 1 for cluster in clusters),
        "mentions that cross an earlier one, and are not trained on": sum(len(m) - len(nested(m)) for m in mentions),
        "documents with speakers": rows["speakers"].notna().sum(),
        "documents without clusters, which can only be predicted": rows["clusters"].isna().sum(),
        **{f"documents of {corpus}": size for corpus, size in rows["corpus"].value_counts(sort=False).items()},
    }
    show_reading(reading, arguments, lengths, [f"{count:>10,}  {name}" for name, count in counts.items()])
