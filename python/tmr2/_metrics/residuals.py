"""The second pass over a `Fit`: residuals by document, topic and term, and the standard error."""

import math
from typing import NamedTuple

import numpy as np

from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of, rows_of, topics_of
from tmr2._data.shares import normalize_rows
from tmr2._metrics.documents import DocumentTable
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.score import Score

# Above this share of ss_total in one document, the interval covers less often than it says.
_HEAVY_SHARE = 0.04


class Residuals(NamedTuple):
    score: Score  # with its standard error
    documents: DocumentTable
    partial_r2: Floats


def residuals_of(fit: Fit, run: Run) -> Residuals:
    """For a `Fit` with tidy counts, from which empty documents were dropped if they should be."""
    metric, topics = RSquared(), topics_of(fit)
    score = metric.measure(batches_of(fit, run, topics), run)
    by_document, without_topic = metric.kernel(topics, run).residuals(rows_of(fit), fit.theta, run)
    table = DocumentTable.of(fit.counts, np.maximum(by_document, 0.0))

    # A topic that is not needed for a perfect fit explains nothing of its own.
    ratio = np.ones_like(without_topic)
    np.divide(table.residual.sum(), without_topic, out=ratio, where=without_topic > 0)
    return Residuals(_with_interval(score, table, run), table, 1 - ratio)


def term_residuals(fit: Fit, expected: Floats, cross: Floats) -> Floats:
    """Σ (w − xΦ)² for each term, by the same expansion as for documents, with x = nθ."""
    phi = normalize_rows(fit.phi)
    squared_predictions = np.einsum("kv,kv->v", (expected.T @ expected) @ phi, phi)
    residuals: Floats = fit.counts.power(2).sum(axis=0) - 2 * cross + squared_predictions
    return np.maximum(residuals, 0.0)


def _with_interval(score: Score, table: DocumentTable, run: Run) -> Score:
    error = math.nan
    if not math.isnan(score):
        error = table.standard_error()
        if (share := table.spread.max() / score.ss_total) > _HEAVY_SHARE:
            run.notes.add(
                f"One document holds {share:.0%} of the variation, so the 95% interval is "
                "probably too narrow."
            )
    return Score._of(
        score.r2, **{**vars(score), "standard_error": error, "notes": tuple(run.notes)}
    )
