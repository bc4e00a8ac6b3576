"""Residuals by document, topic and term, and the interval that comes of them."""

import math
from typing import NamedTuple, Self, cast

import numpy as np

from tmr2._base import core
from tmr2._base.arguments import require_room_for_blas
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, Matrix, for_core
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of, rows_of, topics_of
from tmr2._data.shares import row_sums
from tmr2._metrics.documents import DocumentTable
from tmr2._metrics.margins import Margins
from tmr2._metrics.metric import require_room_for
from tmr2._metrics.r_squared import RSquared, spread_factor
from tmr2._metrics.score import Score

# The values of Φ that are multiplied at a time.
_BLOCK = 1 << 20


class Residuals(NamedTuple):
    score: Score  # with its standard error
    documents: DocumentTable
    partial_r2: Floats

    @classmethod
    def of(cls, score: Score, table: DocumentTable, without_topic: Floats, run: Run) -> Self:
        """``without_topic`` has the sum of the residuals with each topic left out."""
        # A topic that is not needed for a perfect fit explains nothing of its own.
        ratio = np.ones_like(without_topic)
        np.divide(table.residual.sum(), without_topic, out=ratio, where=without_topic > 0)
        return cls(_with_interval(score, table, run), table, 1 - ratio)


def residuals_of(fit: Fit, run: Run, margins: Margins | None = None) -> Residuals:
    """For a `Fit` with tidy counts, from which empty documents were dropped if they should be."""
    metric, topics = RSquared(), topics_of(fit)
    score = metric.measure(batches_of(fit, run, topics), run)
    require_room_for(topics.phi, run)
    by_document, without_topic = metric.kernel(topics, run).residuals(
        rows_of(fit), for_core(fit._theta, "theta"), run
    )
    margins = margins or Margins.of(fit.counts, run)
    factor = spread_factor(score.kind, score.n_documents)
    table = DocumentTable.of(fit.counts, margins, np.maximum(by_document, 0.0), factor)
    return Residuals.of(score, table, without_topic, run)


def squared_predictions(tokens: Matrix, phi: Matrix, run: Run) -> Floats:
    """Σ (xΦ)² for each term, with x = nθ: the last part of its expanded squared residual."""
    if not (isinstance(tokens, Csr) or isinstance(phi, Csr)):
        return core.term_squares(tokens, phi, run)
    n_topics, n_terms = phi.shape
    require_room_for_blas(24.0 * _BLOCK + 8.0 * n_topics**2)
    products, by_term = tokens.T @ tokens, Csr(phi.T) if isinstance(phi, Csr) else phi.T
    size = _BLOCK // n_topics + 1
    blocks = (by_term[start : start + size] for start in range(0, n_terms, size))
    return np.concatenate([row_sums(cast(Matrix, block * (block @ products))) for block in blocks])


def _with_interval(score: Score, table: DocumentTable, run: Run) -> Score:
    ratio, fields = table.unexplained, dict(vars(score))
    fields["standard_error"] = math.nan if math.isnan(score) else ratio.standard_error
    if not math.isnan(score) and ratio.is_heavy_tailed:
        low, high = ratio.interval()
        fields["_interval"] = 1 - high, min(1 - low, 1.0)
        run.notes.add(
            f"One document holds {ratio.largest_share:.0%} of the variation, so the 95% interval "
            "is probably too narrow, although it comes from a bootstrap."
        )
    return Score._of(score.r2, **{**fields, "notes": tuple(run.notes)})
