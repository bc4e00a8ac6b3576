"""Gain: the share of the no-topic model's error that the topics remove."""

import numpy as np

from tmr2._data.arrays import Csr, Floats
from tmr2._data.shares import row_sums
from tmr2._metrics.documents import DocumentTable

# An error below this share of the squared counts is what rounding left of none.
_ROUNDING = 1e-12


def gain(residual: Floats, baseline: Floats) -> Floats:
    """NaN where there is no error to remove."""
    left: Floats = np.divide(
        residual, baseline, out=np.full(len(baseline), np.nan), where=baseline > 0
    )
    return 1 - left


def document_gains(table: DocumentTable) -> Floats:
    return gain(table.residual, document_baselines(table))


def topic_gains(table: DocumentTable, theta: Floats) -> Floats:
    parts = table.residual, document_baselines(table)
    return gain(*(np.einsum("d,dk->k", part, theta) for part in parts))


def term_gains(counts: Csr, by_term: Floats, spread_factor: float) -> Floats:
    lengths, squares = row_sums(counts), counts.power(2).sum(axis=0)
    shares = counts.sum(axis=0) / (lengths.sum() or 1.0)
    baselines = squares + shares * (shares * np.square(lengths).sum() - 2 * (lengths @ counts))
    return gain(by_term, spread_factor * np.where(baselines > _ROUNDING * squares, baselines, 0.0))


def document_baselines(table: DocumentTable) -> Floats:
    return np.where(table.baseline > _ROUNDING * np.square(table.length), table.baseline, 0.0)
