"""How distinct the topics are, and which documents show them best."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, Matrix, for_core
from tmr2._data.shares import normalize_rows, row_sums
from tmr2._metrics import gain
from tmr2._metrics.coherence import TopTerms, row_means
from tmr2._metrics.documents import DocumentTable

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
    def of(cls, theta: Matrix, table: DocumentTable, run: Run) -> Self:
        parts = table.residual, gain.document_baselines(table), gain.document_gains(table)
        figures = np.column_stack([table.length, *parts])
        top_topics, sums, typical = core.usage(for_core(theta, "theta"), figures, run)
        tokens, residual, baseline = sums.T
        rows = [found[found >= 0] for found in typical]
        return cls(top_topics, tokens, gain.gain(residual, baseline), rows)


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


def neighbours(phi: Matrix, is_live: NDArray[np.bool_], run: Run) -> Neighbours:
    cosines = _cosines(phi, run)
    cosines[~is_live] = cosines[:, ~is_live] = -1
    nearest, largest = cosines.argmax(axis=1), cosines.max(axis=1)
    similarity = np.where(largest >= 0, np.minimum(largest, 1), np.nan)
    return Neighbours(np.where(largest >= 0, nearest, -1), similarity, _alike(phi, cosines, run))


def _cosines(phi: Matrix, run: Run) -> Floats:
    """They are -1 for a topic with itself, and with one that has no words."""
    require_memory(40.0 * phi.shape[0] ** 2, "the likeness of each pair of topics")
    products = core.Topics(for_core(phi, "phi"), run).gram(run)
    norms = np.sqrt(products.diagonal())
    scales = np.outer(norms, norms)
    cosines: Floats = np.divide(products, scales, out=np.full(scales.shape, -1.0), where=scales > 0)
    np.fill_diagonal(cosines, -1)
    return cosines


def _alike(phi: Matrix, cosines: Floats, run: Run) -> list[list[int]]:
    """A few very common words give any topics a high cosine, but not one of their square roots."""
    from scipy.sparse.csgraph import connected_components

    suspects = np.flatnonzero((cosines >= _NEAR).any(axis=1))
    if not len(suspects):
        return []
    roots = phi[suspects].sqrt() if isinstance(phi, Csr) else np.sqrt(phi[suspects])
    of_roots = _cosines(normalize_rows(roots), run)
    is_near = (cosines[np.ix_(suspects, suspects)] >= _NEAR) & (of_roots >= _NEAR)
    n_sets, set_of = connected_components(is_near, directed=False)
    sets = (suspects[set_of == number].tolist() for number in range(n_sets))
    return [topics for topics in sets if len(topics) > 1]
