"""The second pass over a `Fit`: residuals by document and by topic, and the standard error."""

import math
from typing import NamedTuple

import numpy as np

from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.fit import Fit
from tmr2._data.rows import Rows
from tmr2._data.shares import row_sums
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.score import Score
from tmr2._models.fit_adapter import FitAdapter

# Above this share of ss_total in one document, the interval covers less often than it says.
_HEAVY_SHARE = 0.04


class Residuals(NamedTuple):
    score: Score  # with its standard error
    documents: Floats
    partial_r2: Floats


def residuals_of(fit: Fit, run: Run) -> Residuals:
    """For a `Fit` with tidy counts, from which empty documents were dropped if they should be."""
    metric, adapter = RSquared(), FitAdapter(fit)
    score = metric.measure(adapter.own(run), run)
    topics = metric.kernel(adapter.phi, run)
    by_document, without_topic = topics.residuals(Rows.of(fit.counts), fit.theta, run)
    by_document = np.maximum(by_document, 0.0)

    error = _standard_error(fit, score, by_document, run)
    fields = {**vars(score), "standard_error": error, "notes": tuple(run.notes)}
    # A topic that is not needed for a perfect fit explains nothing of its own.
    ratio = np.ones_like(without_topic)
    np.divide(by_document.sum(), without_topic, out=ratio, where=without_topic > 0)
    return Residuals(Score._of(score.r2, **fields), by_document, 1 - ratio)


def _standard_error(fit: Fit, score: Score, residuals: Floats, run: Run) -> float:
    """The delta method for a ratio of two sums over documents."""
    if math.isnan(score):
        return math.nan
    counts, n_documents = fit.counts, score.n_documents
    mean = counts.sum(axis=0) / n_documents
    spreads = row_sums(counts.power(2)) - 2 * (counts @ mean) + (mean * mean).sum()
    if (share := spreads.max() / score.ss_total) > _HEAVY_SHARE:
        run.notes.add(
            f"One document holds {share:.0%} of the variation, so the 95% interval is probably "
            "too narrow."
        )
    deviations = np.square(residuals - (1 - score) * spreads).sum()
    return math.sqrt(n_documents / (n_documents - 1) * deviations) / score.ss_total
