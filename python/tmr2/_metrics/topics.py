"""How distinct the topics are, and which documents show them best."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, Matrix, for_core
from tmr2._data.shares import row_sums
from tmr2._metrics import gain
from tmr2._metrics.coherence import Columns, TopTerms, entries_of, largest_of, row_means
from tmr2._metrics.documents import DocumentTable
from tmr2._metrics.similarity import similarities_within

_NEAR = 0.9


class Neighbours(NamedTuple):
    nearest: NDArray[np.intp]  # -1 for a topic with no words, or with no other
    similarity: Floats
    near_duplicates: list[list[int]]  # in sets


class Usage(NamedTuple):
    top_topics: NDArray[np.int64]  # of each document, or -1
    tokens: Floats
    gains: Floats
    # The documents with the largest share of each topic; among equals, as in a cluster, by gain.
    typical: list[NDArray[np.int64]]

    @classmethod
    def of(cls, theta: Matrix, table: DocumentTable, is_in_sample: bool, run: Run) -> Self:
        parts = table.residual, gain.document_baselines(table), gain.document_gains(table)
        figures = np.column_stack([table.length, *parts])
        top_topics, sums, typical = core.usage(for_core(theta, "theta"), figures, run)
        tokens, residual, baseline, squared_tokens = sums.T
        gains = gain.gain(residual, baseline)
        if is_in_sample:
            gains = gain.beyond_chance(gains, tokens, squared_tokens)
        return cls(top_topics, tokens, gains, [found[found >= 0] for found in typical])

    @property
    def n_documents(self) -> NDArray[np.intp]:
        """For each topic, how many have it as their top topic."""
        return np.bincount(self.top_topics[self.top_topics >= 0], minlength=len(self.tokens))


def exclusivity(phi: Matrix, top: TopTerms, is_live: NDArray[np.bool_]) -> Floats:
    masses = row_sums(phi)
    factors = np.divide(is_live, masses, out=np.zeros(len(masses)), where=masses > 0)
    totals = phi.T @ factors if isinstance(phi, Csr) else np.einsum("k,kv->v", factors, phi)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = top.weights * factors[:, None] / totals[top.terms]
    return row_means(shares, (top.terms >= 0) & is_live[:, None])


def diversity(top_terms: NDArray[np.int64]) -> float:
    listed = top_terms[top_terms >= 0]
    return len(np.unique(listed)) / len(listed) if len(listed) else math.nan


def distinctive_terms(phi: Matrix, frequencies: Floats) -> TopTerms:
    """Those with the largest φ ln(φ / p) above zero, among the terms that the corpus uses."""
    least, masses = np.where(frequencies > 0, frequencies, np.inf), row_sums(phi)

    def scored(topic: int, terms: Columns, weights: Floats) -> tuple[Columns, Floats]:
        shares = weights / (masses[topic] or 1.0)
        above = np.flatnonzero(shares > (least[terms] if isinstance(phi, Csr) else least))
        terms, shares = terms[above], shares[above]
        return terms, shares * (np.log(shares) - np.log(least[terms]))

    return largest_of([scored(topic, *row) for topic, row in enumerate(entries_of(phi))])


def neighbours(
    phi: Matrix, frequencies: Floats, is_live: NDArray[np.bool_], run: Run
) -> Neighbours:
    from scipy.sparse.csgraph import connected_components

    require_memory(40.0 * phi.shape[0] ** 2, "the similarity of each pair of topics")
    gram = core.Topics(for_core(phi, "phi"), run).gram(run)
    cosines = similarities_within(gram, phi, frequencies)
    is_pair = np.outer(is_live, is_live) & ~np.isnan(cosines)
    np.fill_diagonal(is_pair, False)
    cosines[~is_pair] = -np.inf

    has_neighbour = is_pair.any(axis=1)
    n_sets, set_of = connected_components(cosines >= _NEAR, directed=False)
    shared = np.flatnonzero(np.bincount(set_of, minlength=n_sets) > 1)
    return Neighbours(
        np.where(has_neighbour, cosines.argmax(axis=1), -1),
        np.where(has_neighbour, cosines.max(axis=1), np.nan),
        [np.flatnonzero(set_of == number).tolist() for number in shared],
    )
