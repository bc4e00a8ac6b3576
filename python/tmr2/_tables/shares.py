"""Normalise weights to shares that sum to one."""

import numpy as np

from tmr2._tables.arrays import Csr, Floats, Matrix, Weights


def row_sums(matrix: Matrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()


def mixture_of(rows: Matrix, weights: Floats) -> Floats:
    """Add up the weighted rows without BLAS, whose rounding depends on the number of threads."""
    if isinstance(rows, Csr):
        return np.asarray(rows.T @ weights)
    return np.asarray(np.einsum("k,kv->v", weights, rows))


def proportions(values: Floats) -> Floats:
    """Divide the values by their total. If the total is zero, they stay zero."""
    # No share can overflow, but NumPy 1.26 reports an overflow when the total is subnormal.
    with np.errstate(over="ignore"):
        return values / float(values.sum() or 1.0)


def normalize_rows(matrix: Weights) -> Weights:
    """Scale each row to sum to one. Invalid rows are left unchanged for the core to report."""
    with np.errstate(over="ignore"):
        if isinstance(matrix, Csr):
            return with_data(matrix, matrix.data / _each_entry(matrix, _divisors(matrix)))
        return np.asarray(matrix / _divisors(matrix)[:, None])


def scale_rows(matrix: Weights, totals: Floats) -> Weights:
    """Scale the rows to these sums, in 64 bits. A row whose target is zero may hold anything."""
    factors = totals / _divisors(matrix)
    with np.errstate(invalid="ignore"):
        if isinstance(matrix, Csr):
            each = _each_entry(matrix, factors)
            return with_data(matrix, np.where(each > 0, matrix.data * each, 0.0))
        scaled = matrix * factors[:, None]
    scaled[factors == 0] = 0
    return np.asarray(scaled)


def weigh_topics(weights: Weights, topic_mass: Floats | float) -> Weights:
    """Compute Θ from a factor W and the row sums of H. Normalising W alone would change WH."""
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(weights, Csr):
            data, mass = weights.data, np.broadcast_to(topic_mass, weights.shape[1])
            weighed = np.where(data < 0, data, data * mass[weights.indices])
            return normalize_rows(with_data(weights, weighed))
        return normalize_rows(np.where(weights < 0, weights, weights * topic_mass))


def with_data(matrix: Csr, data: Floats) -> Csr:
    return Csr((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _each_entry(matrix: Csr, by_row: Floats) -> Floats:
    return np.repeat(by_row, np.diff(matrix.indptr))


def _divisors(matrix: Matrix) -> Floats:
    sums = row_sums(matrix)
    return np.where((sums > 0) & (sums < np.inf), sums, 1.0)
