"""The order in which to merge the topics of a model that gives only Θ.

Such a model has placed its documents by more than their words. Reassigning documents by their words
would lose that information, and predictive R² would not show the loss. So its topics are only
merged.
"""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._corpus.weighting import smooth_idf, unit_tfidf
from tmr2._fit.batch import Topics
from tmr2._fit.memberships import likeliest_phi, one_hot
from tmr2._report.text import is_outlier_bin
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Positions
from tmr2._tables.shares import normalize_rows, scale_rows

# Try this many geometrically spaced numbers of topics, and also the first few merges.
_N_SIZES, _N_FIRST = 16, 4


def sizes_below(n_topics: int) -> list[int]:
    """List the numbers of topics to try, from the most to the fewest."""
    spaced = np.geomspace(2, max(n_topics, 2), _N_SIZES).round().astype(int).tolist()
    sizes = {*spaced, *range(max(n_topics - _N_FIRST, 2), n_topics)}
    return sorted((size for size in sizes if size < n_topics), reverse=True)


def mergeable(members: Csr, labels: Sequence[Hashable] | None) -> Positions:
    """Find the topics that have documents, excluding the outliers."""
    is_outliers = [is_outlier_bin(label) for label in labels or range(members.shape[1])]
    return np.flatnonzero((members.sum(axis=0) > 0) & ~np.array(is_outliers))


@dataclasses.dataclass(frozen=True)
class MergePath:
    """The memberships of some documents, and the sequence in which their topics merge."""

    members: Csr
    topics: Positions  # the topics that can merge
    pairs: Positions  # as in SciPy's linkage

    @classmethod
    def of(
        cls,
        members: Csr,
        counts: Csr,
        labels: Sequence[Hashable] | None,
        embeddings: Floats | None,
        centres: Floats | None = None,
    ) -> Self:
        """Cluster the topics by their documents' embeddings, their centres or their words."""
        from scipy.cluster.hierarchy import linkage

        topics = mergeable(members, labels)
        if len(topics) < 2:
            return cls(members, topics, np.empty((0, 2), np.intp))
        require_memory(32.0 * len(topics) ** 2, "the distance of each pair of topics")
        means = normalize_rows(members.T.tocsr()[topics])
        if embeddings is not None:
            tree = linkage(means @ embeddings, "ward")
        elif centres is not None:
            tree = linkage(centres[topics], "ward")
        else:
            tree = linkage(_distances_by_words(means, counts), "average")
        return cls(members, topics, tree[:, :2].astype(np.intp))

    def sources(self, n_topics: int) -> list[list[int]]:
        """List the old topics in each new topic, once ``n_topics`` mergeable topics remain."""
        sources = {at: [topic] for at, topic in enumerate(self.topics.tolist())}
        pairs = self.pairs[: max(len(sources) - n_topics, 0)].tolist()
        for at, (first, second) in enumerate(pairs, len(sources)):
            sources[at] = sources.pop(first) + sources.pop(second)
        apart = np.setdiff1d(np.arange(self.members.shape[1]), self.topics)[:, None].tolist()
        return sorted([*map(sorted, sources.values()), *apart])

    def merged(
        self, sources: list[list[int]], counts: Csr, like: Topics, run: Run
    ) -> tuple[Csr, Topics]:
        """Return the memberships and the topics after these merges."""
        new_of = np.empty(self.members.shape[1], np.intp)
        new_of[np.concatenate(sources)] = np.repeat(range(len(sources)), list(map(len, sources)))
        into = one_hot(new_of, np.arange(len(sources)))
        members, shown = Csr(self.members @ into), None
        # A merged topic shows its parts' words, weighted by their sizes.
        if like.shown is not None:
            shown = Csr(into.T @ scale_rows(like.shown, self.members.sum(axis=0)))
        return members, Topics(like.terms, likeliest_phi(members, counts, run), shown=shown)


def _distances_by_words(means: Csr, counts: Csr) -> Floats:
    """Return the cosine distances between the topics' mean TF-IDF vectors, after centring."""
    idf = smooth_idf(counts.shape[0], np.bincount(counts.indices, minlength=counts.shape[1]) * 1.0)
    documents = unit_tfidf(idf, counts)
    topics, centre = Csr(means @ documents), documents.sum(axis=0) / counts.shape[0]
    overlaps = topics @ centre
    products = (topics @ topics.T).toarray() - np.add.outer(overlaps, overlaps)
    products += np.square(centre).sum()
    norms = np.sqrt(np.maximum(products.diagonal(), 1e-30))
    cosines = np.clip(products / np.outer(norms, norms), -1, 1)
    return np.asarray(1 - cosines[np.triu_indices(len(norms), 1)])
