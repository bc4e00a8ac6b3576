"""tmr2's own topic model fit: the schedule of the core's sweeps, splits and merges.

It provides the reference model and the topics of `improve`. docs/method.md describes it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._fit.memberships import one_hot
from tmr2._tables.arrays import Csr, Floats, as_matrix, as_sparse_rows
from tmr2._tables.labels import Labels
from tmr2._tables.rows import Positions, Rows, csr_of
from tmr2._tables.shares import normalize_rows, row_sums

_N_ROUNDS = 3
# The numbers of sweeps after a split or a merge, and at the start and the end.
_N_SWEEPS, _N_OUTER_SWEEPS = 7, 10
_SWEEPS_AN_ADMISSION = 3
# A merge compares all pairs of topics, so larger models get only sweeps.
_MOST_TO_SPLIT = 2500
# A document may use this many topics at a time, or twice as many if the mean document is long.
_WIDTH, _LONG = 8, 250
# This pseudo-count is added to every term in every topic.
FLOOR = 0.01


class TopicTokens(NamedTuple):
    """The tokens that a fit assigns to each topic. With few documents, a topic may be empty."""

    by_document: Csr  # documents × topics
    by_term: Csr  # topics × terms

    @property
    def is_live(self) -> NDArray[np.bool_]:
        return row_sums(self.by_term) > 0

    def phi(self) -> Floats:
        return normalize_rows((as_matrix(self.by_term, "phi") + FLOOR) * self.is_live[:, None])


def fit_topics(
    counts: Csr, terms: Labels, n_topics: int, seed: int, run: Run, start: Csr | None = None
) -> TopicTokens:
    """Fit topics to tidy counts, starting from the Θ in ``start`` or from random assignments.

    The result does not depend on the order of the terms, on unused terms or on empty documents.
    """
    rows, columns = np.flatnonzero(np.diff(counts.indptr)), _used_in_order(counts, terms)
    if not len(rows):
        return TopicTokens(Csr((counts.shape[0], n_topics)), Csr((n_topics, counts.shape[1])))
    used = counts[rows][:, columns].astype(np.float64)
    used.sort_indices()
    # The priors are measured in tokens, so they would outweigh small fractional counts.
    used.data *= max(1.0, used.nnz / used.data.sum())
    rng = np.random.default_rng(seed)
    theta = _with_random_topics(Csr((len(rows), n_topics)) if start is None else start[rows], rng)

    width = _WIDTH * (2 if used.data.sum() > _LONG * len(rows) else 1)
    has_merges = n_topics <= _MOST_TO_SPLIT or n_topics != theta.shape[1]
    n_paired = max(theta.shape[1], 2 * n_topics) * has_merges
    require_memory((8.0 * width + 48) * used.nnz + 8.0 * n_paired**2, f"{n_topics:,} topics")
    fitting = core.Fitting(Rows.of(used), as_sparse_rows(theta), width, run)
    steps = list(_steps(fitting, theta.shape[1], n_topics, rng))
    for step in run.track(steps, len(steps), "steps"):
        step(run)
    by_document = csr_of(fitting.by_document(run), n_topics)
    by_term = csr_of(fitting.by_term(run), n_topics)
    return TopicTokens(
        _at_rows(by_document, rows, counts.shape[0]),
        _at_rows(by_term, columns, counts.shape[1]).T.tocsr(),
    )


def _steps(
    fitting: core.Fitting, size: int, n_topics: int, rng: np.random.Generator
) -> Iterator[Callable[[Run], None]]:
    """List the steps from a start with ``size`` topics."""

    def sweeps(n: int) -> Iterator[Callable[[Run], None]]:
        # The last sweep admits no new topics, because only a later sweep would give them tokens.
        for at in range(n):
            yield partial(fitting.sweep, at % _SWEEPS_AN_ADMISSION == 0 and at < n - 1)

    def split() -> Iterator[Callable[[Run], None]]:
        yield partial(fitting.split, int(rng.integers(1 << 63)))
        yield from sweeps(_N_SWEEPS)

    yield from sweeps(_N_OUTER_SWEEPS)
    while size < n_topics:
        yield from split()
        size *= 2
    yield partial(fitting.merge, n_topics)
    for at in range(_N_ROUNDS):
        if 1 < n_topics <= _MOST_TO_SPLIT:
            yield from split()
            yield partial(fitting.merge, n_topics)
        yield from sweeps(_N_SWEEPS if at < _N_ROUNDS - 1 else _N_OUTER_SWEEPS)


def _used_in_order(counts: Csr, terms: Labels) -> Positions:
    used = np.flatnonzero(np.bincount(counts.indices, minlength=len(terms)))
    return np.array(sorted(used.tolist(), key=terms.__getitem__), np.intp)


def _with_random_topics(theta: Csr, rng: np.random.Generator) -> Csr:
    """Assign a random topic to each document that has none."""
    n_documents, n_topics = theta.shape
    assigned = np.where(row_sums(theta) > 0, -1, rng.permutation(n_documents) % n_topics)
    return normalize_rows(Csr(theta + one_hot(assigned, np.arange(n_topics))))


def _at_rows(matrix: Csr, rows: Positions, n_rows: int) -> Csr:
    """Place the rows of a matrix at these positions in a matrix of zeros."""
    return Csr(one_hot(rows, np.arange(n_rows)).T @ matrix)
