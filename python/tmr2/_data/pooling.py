"""Clusters as topics: each is pooled from the counts of its documents."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from tmr2._data.arrays import Csr, Matrix
from tmr2._data.shares import normalize_rows, row_sums


def one_hot(labels: ArrayLike, names: NDArray[np.generic]) -> Csr:
    """Documents × clusters, for sorted names. A label that is not among them gives zeros."""
    given = np.asarray(labels)
    rows = np.flatnonzero(np.isin(given, names))
    entries = np.ones(len(rows)), (rows, np.searchsorted(names, given[rows]))
    return sparse.csr_array(entries, shape=(len(given), len(names)))


def pool(members: Csr, counts: Csr) -> Csr:
    """Φ. Where each document has one cluster, it is the most likely one."""
    return normalize_rows(Csr(members.T.tocsr() @ counts))


def theta_of_members(members: Matrix, phi: Matrix) -> Csr:
    """Θ. A topic whose documents had no words can predict none, so it gets no share."""
    is_live = sparse.diags_array((row_sums(phi) != 0).astype(np.float64), format="csr")
    return normalize_rows(Csr(Csr(members) @ is_live))
