"""Estimate the maximum-likelihood Φ for a model that gives only Θ."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Matrix, for_core
from tmr2._tables.rows import Rows, csr_of
from tmr2._tables.shares import normalize_rows, row_sums, with_data

# This many EM steps follow the pooling. Changing the number changes users' results.
_N_STEPS = 20


def one_hot(labels: ArrayLike, names: NDArray[np.generic]) -> Csr:
    """Return memberships as documents × clusters.

    A label not in the sorted ``names`` gives zeros.
    """
    given = np.asarray(labels)
    rows = np.flatnonzero(np.isin(given, names))
    entries = np.ones(len(rows)), (rows, np.searchsorted(names, given[rows]))
    return sparse.csr_array(entries, shape=(len(given), len(names)))


def is_hard(members: Matrix) -> bool:
    """Return whether every document belongs to at most one cluster."""
    sizes = np.diff(members.indptr) if isinstance(members, Csr) else np.count_nonzero(members, 1)
    return not (sizes > 1).any()


def pool(members: Csr, counts: Csr) -> Csr:
    """Compute Φ from each cluster's summed counts. For hard clusters, this maximises likelihood."""
    return normalize_rows(Csr(members.T.tocsr() @ counts))


def likeliest_phi(members: Csr, counts: Csr, run: Run) -> Csr:
    """Estimate Φ for any memberships. The memberships and the counts must have been checked.

    Pooling alone would give every topic the words of all documents that have a share in it.
    """
    if is_hard(members):
        return pool(members, counts)
    by_term, theta = Rows.of(counts.T.tocsr()), for_core(members, "theta")
    tokens = csr_of(core.likeliest_tokens(by_term, theta, _N_STEPS, run), members.shape[1])
    return normalize_rows(tokens.T.tocsr())


def theta_of_members(members: Matrix, phi: Matrix, counts: Csr) -> Csr:
    """Make Θ from memberships. A non-empty document gets no share of a topic that has no words.

    An empty document needs no prediction, so it stays in its cluster and adds to the cluster's
    size.
    """
    given = Csr(members)
    rows = np.repeat(np.arange(given.shape[0]), np.diff(given.indptr))
    is_kept = (row_sums(phi) != 0)[given.indices] | (np.diff(counts.indptr) == 0)[rows]
    theta = with_data(given, np.where(is_kept, given.data, 0).astype(np.float64)).copy()
    theta.eliminate_zeros()
    return normalize_rows(theta)
