"""Where predictive errors lie: in which terms, and in which terms of each document."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base.run import Run
from tmr2._diagnostics.tables import TermErrors
from tmr2._fit.batch import Gathered, Topics
from tmr2._metrics.likelihood import Excess, LogLikelihood
from tmr2._metrics.predictive import Prediction, Predictive
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import (
    Margins,
    SquaredErrors,
    no_topic_errors_by_term,
    squared_predictions,
)
from tmr2._tables.arrays import Csr, Floats, Matrix, stacked
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, proportions, row_sums, with_data


class Explained(NamedTuple):
    by_term: TermErrors
    excess_terms: NDArray[np.int32]  # for each document that counts
    n_folds: int


def explain(
    metric: Predictive, gathered: Gathered, prediction: Prediction, weight: float, run: Run
) -> Explained:
    """The errors of a prediction under the calibration ``weight``."""
    folds = metric.term_folds.of(gathered.terms)
    n_folds, margins = int(folds.max()) + 1, Margins.of(gathered.counts, run)
    frequencies = proportions(margins.totals)

    # For each term, Σ f² and Σ w·f.
    squares, overlaps, excess_terms = np.zeros(len(folds)), np.zeros(len(folds)), []
    phis = {
        topics: _Phis.of(topics, frequencies)
        for topics in {batch.topics for batch in gathered.batches}
    }
    own, blended = LogLikelihood(), LogLikelihood()
    for batch, shares in zip(gathered.batches, prediction.shares, strict=True):
        counts, (phi, with_no_topics) = batch.rows.tidy(run), phis[batch.topics]
        lengths, excesses = row_sums(counts), []
        for fold in range(n_folds):
            terms, theta = np.flatnonzero(folds == fold), shares[:, fold]
            observed = with_data(counts, counts.data * (folds[counts.indices] == fold))
            part = dataclasses.replace(batch, rows=Rows.of(observed), theta=theta)
            squares[terms] += squared_predictions(lengths[:, None] * theta, phi[:, terms], run)
            sums, excess = own.sums_and_excess(part, lengths, run)
            overlaps += sums.cross
            if weight < 1:
                blend = np.column_stack([weight * theta, np.full(len(theta), 1 - weight)])
                part = dataclasses.replace(part, theta=blend, topics=with_no_topics)
                excess = blended.sums_and_excess(part, lengths, run)[1]
            excesses.append(excess)
        excess_terms.append(Excess.over_folds(excesses).terms)

    factor = spread_factor("predictive", prediction.sums.count_documents(run))
    plain = frequencies * (margins.weighted_totals - prediction.sums.weighted_predictions)
    by_term = SquaredErrors(
        margins.term_squares - 2 * overlaps + squares,
        factor * (margins.term_squares - overlaps - plain),
        factor * no_topic_errors_by_term(margins),
    )
    by_document = np.vstack(excess_terms)[gathered.order]
    return Explained(
        TermErrors(margins.totals, by_term.calibrated(weight), by_term.baseline),
        by_document[margins.lengths > 0] if run.drop_empty else by_document,
        n_folds,
    )


class _Phis(NamedTuple):
    normalized: Matrix
    with_no_topics: Topics  # the term frequencies stand as one more topic

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats) -> "_Phis":
        phi, last = normalize_rows(topics.phi), frequencies[None, :]
        extended = stacked([phi, Csr(last) if isinstance(phi, Csr) else last])
        return cls(phi, Topics(topics.terms, extended))
