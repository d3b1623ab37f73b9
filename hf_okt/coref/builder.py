"""The `datasets` builder of documents."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from hf_okt.core.data.builder import SplitBuilder
from hf_okt.core.data.split_choice import assign
from hf_okt.core.data.splits import Assignment
from hf_okt.core.errors import UserError, listing
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.documents import flat, large_enough
from hf_okt.coref.data.reading import read_documents
from hf_okt.coref.data.sources import FEATURES


class CorefBuilder(SplitBuilder):
    """One row per document. Segments depend on the tokenizer, and are cut later.

    Each corpus is split by itself. With `trained`, the record of a model, documents stay where they were in training.
    """

    def __init__(
        self,
        arguments: DataArguments,
        trained: Assignment | None = None,
        table: Any = None,
        cache_dir: str | None = None,
    ) -> None:
        reading = read_documents(arguments, table)
        keys = {row["document"]: _key_of(row) for row in reading.rows.to_dict("records")}
        trained = trained and _recognised(keys, trained)
        splits: dict[str, str] = {}
        for corpus, own in reading.rows.groupby("corpus", dropna=False, sort=False):
            splits |= _splits(own, arguments, corpus if isinstance(corpus, str) else reading.source, trained)
        least = [own or arguments.min_num_mentions for own in reading.rows["min_num_mentions"]]
        kept = [read and large_enough(read, size) for read, size in zip(reading.rows["clusters"], least, strict=True)]
        rows = reading.rows.assign(
            clusters=pd.Series(kept, dtype=object), min_num_mentions=pd.Series(least, dtype=object)
        )
        small = reading.counts["entities"] - sum(len(clusters or ()) for clusters in kept)
        notes = (
            [f"--min_num_mentions leaves out {small:,} of {reading.counts['entities']:,} clusters."] if small else []
        )
        assignment = Assignment("key", {keys[name]: split for name, split in splits.items()})
        super().__init__(reading, rows.assign(key=list(keys.values())), FEATURES, assignment, notes, cache_dir)


def _key_of(document: Mapping[Any, Any]) -> str:
    """A model knows a document by its text: other files may use its id for another, or another id for it."""
    text = "".join(flat(document["sentences"]))
    return f"{hashlib.sha256(text.encode()).hexdigest()[:16]}:{document['document']}"


def _recognised(keys: Mapping[str, str], trained: Assignment) -> Assignment:
    """The splits of the documents that the model has met. A text that was in several counts as trained on."""
    ordered = sorted(trained.splits.items(), key=lambda pair: pair[1] != "train")
    by_text = {key.partition(":")[0]: split for key, split in reversed(ordered)}
    found = {name: trained.splits.get(key) or by_text.get(key.partition(":")[0]) for name, key in keys.items()}
    return Assignment("document", {name: split for name, split in found.items() if split})


def _splits(rows: pd.DataFrame, arguments: DataArguments, source: str, trained: Assignment | None) -> dict[str, str]:
    if "split" in rows and rows["split"].isna().all():
        rows = rows.drop(columns="split")
    elif "split" in rows and len(without := rows["document"][rows["split"].isna()]):
        raise UserError(f"{source}: the documents {listing(without)} have no split. Give all of them one, or none.")
    if rows["fold"].notna().all():  # The reader has taken the fold from the corpus's own lists.
        arguments = replace(arguments, fold=None)
    return assign(rows, "document", arguments, source, trained).splits
