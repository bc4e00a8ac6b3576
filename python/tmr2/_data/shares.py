"""From weights to shares that sum to one."""

import numpy as np
from scipy import sparse

from tmr2._data.arrays import Csr, Floats, Matrix


def row_sums(matrix: Matrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()


def normalize_rows(matrix: Floats) -> Floats:
    """Rows that sum to one. A row that cannot is left as it is, for the core to judge."""
    with np.errstate(over="ignore"):
        return np.asarray(matrix / _divisors(matrix)[:, None])


def normalize_sparse_rows(matrix: Csr) -> Csr:
    data = matrix.data / np.repeat(_divisors(matrix), np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def weigh_topics(weights: Floats, topic_mass: Floats | float) -> Floats:
    """Θ from a factor W, given the row sums of H. Normalising W alone would change WH."""
    with np.errstate(over="ignore", invalid="ignore"):
        return normalize_rows(np.where(weights < 0, weights, weights * topic_mass))


def _divisors(matrix: Matrix) -> Floats:
    sums = row_sums(matrix)
    return np.where((sums > 0) & (sums < np.inf), sums, 1.0)
