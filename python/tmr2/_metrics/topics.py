"""How distinct the topics are, and which documents show them best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import require_room_for_blas
from tmr2._data.arrays import Floats

_N_TYPICAL = 3
_NEAR = 0.9


class Neighbours(NamedTuple):
    nearest: NDArray[np.intp]  # -1 for a topic with no words, or with no other
    similarity: Floats
    near_duplicates: list[list[int]]  # in sets


def exclusivity(phi: Floats, top_terms: Sequence[NDArray[np.intp]]) -> Floats:
    totals = phi.sum(axis=0, dtype=np.float64)
    shares = (topic[terms] / totals[terms] for topic, terms in zip(phi, top_terms, strict=True))
    return np.array([own.mean() if len(own) else math.nan for own in shares])


def diversity(top_terms: Sequence[NDArray[np.intp]]) -> float:
    listed = np.concatenate(top_terms)
    return len(np.unique(listed)) / len(listed) if len(listed) else math.nan


def neighbours(phi: Floats) -> Neighbours:
    require_room_for_blas(24.0 * len(phi) ** 2)
    products = phi @ phi.T
    norms = np.sqrt(products.diagonal())
    scales = np.outer(norms, norms)
    cosines = np.divide(products, scales, out=np.full(scales.shape, -1.0), where=scales > 0)
    np.fill_diagonal(cosines, -1)
    nearest, largest = cosines.argmax(axis=1), cosines.max(axis=1)
    similarity = np.where(largest >= 0, np.minimum(largest, 1), np.nan)
    return Neighbours(np.where(largest >= 0, nearest, -1), similarity, _alike(phi, cosines))


def _alike(phi: Floats, cosines: Floats) -> list[list[int]]:
    """A few very common words give any topics a high cosine, but not one of their square roots."""
    from scipy.sparse.csgraph import connected_components

    suspects = np.flatnonzero((cosines >= _NEAR).any(axis=1))
    roots = np.sqrt(phi[suspects])
    is_near = (cosines[np.ix_(suspects, suspects)] >= _NEAR) & (roots @ roots.T >= _NEAR)
    n_sets, set_of = connected_components(is_near, directed=False)
    sets = (suspects[set_of == number].tolist() for number in range(n_sets))
    return [topics for topics in sets if len(topics) > 1]


def typical_documents(theta: Floats, gains: Floats) -> list[NDArray[np.intp]]:
    """Those with the largest share of each topic; among equals, as in a cluster, by gain."""
    n_top, found = min(_N_TYPICAL, len(theta)), []
    for shares in np.ascontiguousarray(theta.T):
        rows = np.flatnonzero((shares >= np.partition(shares, -n_top)[-n_top]) & (shares > 0))
        found.append(rows[np.lexsort((-gains[rows], -shares[rows]))[:n_top]])
    return found
