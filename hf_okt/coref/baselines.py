"""What matching strings achieves, with no model and no gold mentions."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from hf_okt.coref.data.documents import Clusters, flat, grouped
from hf_okt.coref.data.words import PRONOUNS, is_name


def string_match(sentences: Sequence[Sequence[str]]) -> Clusters:
    """Mentions are personal pronouns and runs of capitalised words. Those that are spelt alike are one cluster.

    A word that follows punctuation may owe its capital to that, and counts only if it has one elsewhere too.
    """
    words = flat(sentences)
    pairs = (pair for sentence in sentences for pair in pairwise(sentence))
    names = {word for before, word in pairs if is_name([word]) and (before[:1].isalnum() or before == ",")}
    owners = {(position, position): word.lower() for position, word in enumerate(words) if word.lower() in PRONOUNS}
    for named, group in groupby(range(len(words)), lambda position: words[position] in names):
        if named:
            run = list(group)
            owners[run[0], run[-1]] = " ".join(words[position] for position in run).lower()
    return grouped(owners)
