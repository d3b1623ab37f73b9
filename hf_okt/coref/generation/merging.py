"""Join the clusters of overlapping segments into those of their document."""

from collections import Counter
from collections.abc import Iterable, Sequence

from scipy.cluster.hierarchy import DisjointSet

from hf_okt.coref.data.documents import Clusters, Span, distinct, grouped, nested
from hf_okt.coref.data.words import is_name


def merge(segments: Iterable[Clusters]) -> Clusters:
    """Clusters that share a mention become one."""
    entities = DisjointSet()
    for clusters in segments:
        for cluster in clusters:
            for span in cluster:
                entities.add(span)
                entities.merge(cluster[0], span)
    return _uncrossed(entities.subsets())


def link_names(clusters: Clusters, words: Sequence[str]) -> Clusters:
    """Join the clusters whose most frequent name is the same."""
    owners: dict[Span, object] = {}
    for number, cluster in enumerate(clusters):
        mentions = (words[first : last + 1] for first, last in cluster)
        names = Counter(" ".join(mention).casefold() for mention in mentions if is_name(mention))
        owners |= dict.fromkeys(cluster, names.most_common(1)[0][0] if names else number)
    return _uncrossed(grouped(owners))


def _uncrossed(clusters: Clusters) -> Clusters:
    """CoNLL's brackets cannot tell two crossing mentions of one cluster from nested ones."""
    return distinct(map(nested, clusters))
