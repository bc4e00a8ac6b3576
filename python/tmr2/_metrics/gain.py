"""Gain: the share of the no-topic model's error that the topics remove."""

import numpy as np

from tmr2._data.arrays import Floats
from tmr2._data.shares import shares_of
from tmr2._metrics.documents import DocumentTable
from tmr2._metrics.margins import Margins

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


def term_gains(margins: Margins, by_term: Floats, spread_factor: float) -> Floats:
    lengths, squares = margins.lengths, margins.term_squares
    shares = shares_of(margins.totals)
    baselines = squares + shares * (shares * np.square(lengths).sum() - 2 * margins.weighted_totals)
    return gain(by_term, spread_factor * np.where(baselines > _ROUNDING * squares, baselines, 0.0))


def document_baselines(table: DocumentTable) -> Floats:
    return np.where(table.baseline > _ROUNDING * np.square(table.length), table.baseline, 0.0)
