"""How alike topics are, within one fit and between several.

It is the cosine of φ − p, with p the corpus's term frequencies. So common words make nothing alike.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tmr2._base.arguments import require_room_for_blas
from tmr2._data.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._data.batch import Topics
from tmr2._data.labels import Labels, positions
from tmr2._data.shares import normalize_rows, row_sums

# Of ‖φ‖². A topic this close to p differs from it by rounding alone, and is like no other.
_ROUNDING = 1e-12


class CentredTopics(NamedTuple):
    """The topics of one fit that differ from p. A sparse Φ stays sparse, so p is kept apart."""

    terms: Labels
    phi: Matrix
    frequencies: Floats
    norms: Floats  # ‖φ − p‖

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats) -> Self:
        phi = normalize_rows(topics.phi.astype(np.float64))
        squares = row_sums(phi.power(2) if isinstance(phi, Csr) else np.square(phi))
        norms = _norms(squares, _overlaps(phi, frequencies), frequencies)
        kept = np.flatnonzero(~np.isnan(norms))
        return cls(topics.terms.texts, phi[kept], frequencies, norms[kept])


def similarities_within(gram: Floats, phi: Matrix, frequencies: Floats) -> Floats:
    """For each pair of topics, from ΦΦᵀ. They are NaN for a topic that is p, or has no words."""
    masses = row_sums(phi)
    overlaps = _overlaps(phi, frequencies) / np.where(masses > 0, masses, 1.0)
    norms = _norms(gram.diagonal(), overlaps, frequencies)
    products = gram - np.add.outer(overlaps, overlaps) + np.square(frequencies).sum()
    cosines: Floats = np.clip(products / np.outer(norms, norms), -1, 1)
    return cosines


def stability_of(fits: Sequence[CentredTopics]) -> float:
    """The mean similarity of topics matched one to one, over all pairs of fits; else NaN."""
    pairs = [_matched_similarity(*pair) for pair in itertools.combinations(fits, 2)]
    return float(np.mean(pairs)) if pairs else math.nan


def _matched_similarity(first: CentredTopics, second: CentredTopics) -> float:
    from scipy.optimize import linear_sum_assignment

    if not (len(first.norms) and len(second.norms)):
        return math.nan
    # A term that only one of them knows counts against their similarity.
    columns = positions(first.terms, second.terms)
    ours, theirs = np.flatnonzero(columns >= 0), columns[columns >= 0]
    require_room_for_blas(16.0 * (first.phi.size + second.phi.size))
    our_phi, our_frequencies = first.phi[:, ours], first.frequencies[ours]
    their_phi, their_frequencies = second.phi[:, theirs], second.frequencies[theirs]
    products = as_matrix(our_phi @ their_phi.T, "phi") + our_frequencies @ their_frequencies
    products -= np.add.outer(our_phi @ their_frequencies, their_phi @ our_frequencies)
    cosines = products / np.outer(first.norms, second.norms)
    return float(cosines[linear_sum_assignment(cosines, maximize=True)].mean())


def _overlaps(phi: Matrix, frequencies: Floats) -> Floats:
    """Φp, without BLAS, whose sums depend on its threads."""
    if isinstance(phi, Csr):
        return np.asarray(phi @ frequencies)
    return np.asarray(np.einsum("kv,v->k", phi, frequencies))


def _norms(squares: Floats, overlaps: Floats, frequencies: Floats) -> Floats:
    centred = squares - 2 * overlaps + np.square(frequencies).sum()
    return np.sqrt(np.where((centred > _ROUNDING * squares) & (squares > 0), centred, np.nan))
