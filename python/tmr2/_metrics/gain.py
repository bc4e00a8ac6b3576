"""Gain: the share of the no-topic model's error that the topics remove."""

import numpy as np

from tmr2._data.arrays import Floats
from tmr2._data.shares import proportions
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
    return gain(by_term, spread_factor * no_topic_errors_by_term(margins))


def beyond_chance(gains: Floats, tokens: Floats, squared_tokens: Floats) -> Floats:
    """Topics' in-sample gains, less what each would gain by memorising its documents.

    A topic of ten documents gains a tenth in that way. One of a single document cannot be judged.
    """
    with np.errstate(all="ignore"):
        chance = squared_tokens / np.square(tokens)
        return np.where(1 - chance > _ROUNDING, (gains - chance) / (1 - chance), np.nan)


def no_topic_errors_by_term(margins: Margins) -> Floats:
    lengths, squares = margins.lengths, margins.term_squares
    shares = proportions(margins.totals)
    errors = squares + shares * (shares * np.square(lengths).sum() - 2 * margins.weighted_totals)
    return np.where(errors > _ROUNDING * squares, errors, 0.0)


def document_baselines(table: DocumentTable) -> Floats:
    return np.where(table.baseline > _ROUNDING * np.square(table.length), table.baseline, 0.0)
