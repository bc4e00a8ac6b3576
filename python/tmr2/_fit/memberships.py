"""The topics of a model that gives only Θ: those under which its documents are likeliest."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Matrix, for_core
from tmr2._tables.rows import Rows, csr_of
from tmr2._tables.shares import normalize_rows, row_sums, with_data

# Of EM, after pooling. Users' results depend on it.
_N_STEPS = 20


def one_hot(labels: ArrayLike, names: NDArray[np.generic]) -> Csr:
    """Memberships as documents × clusters. A label outside the sorted ``names`` gives zeros."""
    given = np.asarray(labels)
    rows = np.flatnonzero(np.isin(given, names))
    entries = np.ones(len(rows)), (rows, np.searchsorted(names, given[rows]))
    return sparse.csr_array(entries, shape=(len(given), len(names)))


def is_hard(members: Matrix) -> bool:
    """Whether no document belongs to more than one cluster."""
    sizes = np.diff(members.indptr) if isinstance(members, Csr) else np.count_nonzero(members, 1)
    return not (sizes > 1).any()


def pool(members: Csr, counts: Csr) -> Csr:
    """Φ from the summed counts of each cluster. For hard clusters, it is the likeliest Φ."""
    return normalize_rows(Csr(members.T.tocsr() @ counts))


def likeliest_phi(members: Csr, counts: Csr, run: Run) -> Csr:
    """Φ for any memberships. Both they and the counts must have been checked.

    Pooling alone would give every topic the words of all documents that have a share in it.
    """
    if is_hard(members):
        return pool(members, counts)
    by_term, theta = Rows.of(counts.T.tocsr()), for_core(members, "theta")
    tokens = csr_of(core.likeliest_tokens(by_term, theta, _N_STEPS, run), members.shape[1])
    return normalize_rows(tokens.T.tocsr())


def theta_of_members(members: Matrix, phi: Matrix, counts: Csr) -> Csr:
    """Make Θ from memberships. A topic with no words gets no share of a document that has words.

    An empty document needs no prediction, so it stays in its cluster and counts toward that size.
    """
    given = Csr(members)
    rows = np.repeat(np.arange(given.shape[0]), np.diff(given.indptr))
    is_kept = (row_sums(phi) != 0)[given.indices] | (np.diff(counts.indptr) == 0)[rows]
    theta = with_data(given, np.where(is_kept, given.data, 0).astype(np.float64)).copy()
    theta.eliminate_zeros()
    return normalize_rows(theta)
