"""Per-topic metrics: usage, exclusivity, similarity and stability.

Similarity is the cosine of φ − p, where p is the corpus's term frequencies. Subtracting p stops
frequent words from making topics look alike.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory, require_room_for_blas
from tmr2._base.run import Run
from tmr2._corpus.columns import in_terms
from tmr2._fit.batch import Topics
from tmr2._fit.top_terms import TopTerms
from tmr2._metrics.coherence import row_means
from tmr2._metrics.residuals import (
    DocumentTable,
    beyond_chance,
    document_baselines,
    document_gains,
    gain,
)
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix, for_core, stacked
from tmr2._tables.labels import Labels
from tmr2._tables.shares import mixture_of, normalize_rows, row_sums

# Topics at least this similar are near-duplicates.
_NEAR = 0.9
# A topic is stable if its matches in other fits are at least this similar. docs/study.md tests the
# threshold.
LEAST_STABILITY = 0.5

# A topic within this fraction of ‖φ‖² of p equals p up to rounding, so its similarity is undefined.
_ROUNDING = 1e-12


class Neighbours(NamedTuple):
    nearest: NDArray[np.intp]  # -1 for an empty topic, or if there is no other topic
    similarity: Floats
    near_duplicates: list[list[int]]  # sets of near-duplicate topics
    cosines: Floats  # of each pair, or -inf


def top_topics_of(theta: Matrix, run: Run) -> NDArray[np.int64]:
    """Find each document's top topic, or -1 if it has none. A tie goes to the earlier topic."""
    return core.usage(for_core(theta, "theta"), np.ones((theta.shape[0], 4)), run)[0]


class Usage(NamedTuple):
    """How the documents use each topic."""

    tokens: Floats
    gains: Floats
    # The documents with the largest share of each topic. Ties, as in a cluster, are broken by gain.
    typical: list[NDArray[np.int64]]

    @classmethod
    def of(cls, theta: Matrix, table: DocumentTable, is_in_sample: bool, run: Run) -> Self:
        parts = table.residual, document_baselines(table), document_gains(table)
        figures = np.column_stack([table.length, *parts])
        _, sums, typical = core.usage(for_core(theta, "theta"), figures, run)
        tokens, residual, baseline, squared_tokens = sums.T
        gains = gain(residual, baseline)
        if is_in_sample:
            gains = beyond_chance(gains, tokens, squared_tokens)
        return cls(tokens, gains, [rows[rows >= 0] for rows in typical])


def exclusivity(phi: Matrix, top: TopTerms, is_live: NDArray[np.bool_]) -> Floats:
    masses = row_sums(phi)
    factors = np.divide(is_live, masses, out=np.zeros(len(masses)), where=masses > 0)
    totals = mixture_of(phi, factors)[top]
    weights = np.asarray(phi[np.arange(len(top)).repeat(top.shape[1]), top.ravel()])
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = weights.reshape(top.shape) * factors[:, None] / totals
    return row_means(shares, (top >= 0) & (totals > 0) & is_live[:, None])


def diversity(top_terms: TopTerms) -> float:
    listed = top_terms[top_terms >= 0]
    return len(np.unique(listed)) / len(listed) if len(listed) else math.nan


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
        cosines,
    )


class CentredTopics(NamedTuple):
    """The topics of one fit that differ from p. p is stored separately so that Φ stays sparse."""

    terms: Labels
    phi: Matrix
    frequencies: Floats
    norms: Floats  # ‖φ − p‖
    rows: NDArray[np.intp]  # positions among all topics of the fit
    is_real: NDArray[np.bool_]  # False for outliers and dead topics

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats, outliers: Sequence[int] = ()) -> Self:
        phi = normalize_rows(topics.phi.astype(np.float64))
        squares = row_sums(phi.power(2) if isinstance(phi, Csr) else np.square(phi))
        norms = _norms(squares, _overlaps(phi, frequencies), frequencies)
        kept = np.flatnonzero(~np.isnan(norms))
        is_real = (topics.prior[kept] > 0) & ~np.isin(kept, outliers)
        return cls(topics.terms.texts, phi[kept], frequencies, norms[kept], kept, is_real)


def similarities_within(gram: Floats, phi: Matrix, frequencies: Floats) -> Floats:
    """Compute the similarity of each pair of topics from ΦΦᵀ.

    A topic that is empty or p gets NaN.
    """
    masses = row_sums(phi)
    overlaps = _overlaps(phi, frequencies) / np.where(masses > 0, masses, 1.0)
    norms = _norms(gram.diagonal(), overlaps, frequencies)
    products = gram - np.add.outer(overlaps, overlaps) + np.square(frequencies).sum()
    cosines: Floats = np.clip(products / np.outer(norms, norms), -1, 1)
    return cosines


class Stability(NamedTuple):
    """How alike the topics of several fits are."""

    similarity: float = math.nan  # the mean over all pairs of fits, with topics matched one to one
    # The number of stable topics and the number of topics, averaged over the fits.
    counts: tuple[int, int] | None = None


def stability_of(fits: Sequence[CentredTopics], splits: Sequence[int] = ()) -> Stability:
    """Compare the fits.

    If they have different ``splits``, a topic must reappear in other splits.
    """
    if len(fits) < 2 or not all(len(fit.norms) for fit in fits):
        return Stability()
    from scipy.optimize import linear_sum_assignment

    matched, closest = [], [list[Floats]() for _ in fits]
    pairs = itertools.combinations(range(len(fits)), 2)
    has_splits = len(set(splits)) > 1
    for (first, second), cosines in zip(pairs, similarities(fits), strict=True):
        matched.append(cosines[linear_sum_assignment(cosines, maximize=True)].mean())
        if not has_splits or splits[first] != splits[second]:
            closest[first].append(cosines.max(axis=1))
            closest[second].append(cosines.max(axis=0))
    come_back = [
        (np.mean(matches, axis=0) >= LEAST_STABILITY)[fit.is_real]
        for fit, matches in zip(fits, closest, strict=True)
    ]
    n_stable, n_real = np.mean([(each.sum(), len(each)) for each in come_back], axis=0).tolist()
    return Stability(float(np.mean(matched)), (round(n_stable), round(n_real)))


def similarities(fits: Sequence[CentredTopics]) -> Iterator[Floats]:
    """Yield, for each pair of fits, the similarities between their topics.

    A term that only one of the two fits knows lowers the similarity.
    """
    require_room_for_blas(16.0 * sum(fit.phi.size for fit in fits))
    terms = tuple(dict.fromkeys(itertools.chain.from_iterable(fit.terms for fit in fits)))
    # One matrix product compares a fit with all later fits, and also gives the terms that involve
    # p.
    rows = stacked([_with_frequencies(fit, terms) for fit in fits])
    ends = np.cumsum([len(fit.norms) + 1 for fit in fits])
    for at, (first, end) in enumerate(zip(fits[:-1], ends, strict=False)):
        products = as_matrix(rows[end - len(first.norms) - 1 : end] @ rows[end:].T, "phi")
        products = products[:-1] - products[-1]
        blocks = np.split(products, ends[at + 1 : -1] - end, axis=1)
        for second, block in zip(fits[at + 1 :], blocks, strict=True):
            centred = block[:, :-1] - block[:, -1:]
            yield np.clip(centred / np.outer(first.norms, second.norms), -1, 1)


def _with_frequencies(fit: CentredTopics, terms: Labels) -> Matrix:
    """Append p to Φ as its last row, and reorder the columns to these terms."""
    return in_terms(stacked([fit.phi, fit.frequencies[None]]), fit.terms, terms)


def _overlaps(phi: Matrix, frequencies: Floats) -> Floats:
    """Compute Φp without BLAS, whose rounding depends on the number of threads."""
    if isinstance(phi, Csr):
        return np.asarray(phi @ frequencies)
    return np.asarray(np.einsum("kv,v->k", phi, frequencies))


def _norms(squares: Floats, overlaps: Floats, frequencies: Floats) -> Floats:
    centred = squares - 2 * overlaps + np.square(frequencies).sum()
    return np.sqrt(np.where((centred > _ROUNDING * squares) & (squares > 0), centred, np.nan))
