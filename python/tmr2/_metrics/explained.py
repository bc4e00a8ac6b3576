"""A predictive score taken apart by term, and by what each document uses beyond its prediction."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, Matrix, stacked
from tmr2._data.batch import Topics, several_phis
from tmr2._data.held import Gathered
from tmr2._data.rows import Rows, in_corpus_order
from tmr2._data.shares import normalize_rows, proportions, row_sums, with_data
from tmr2._metrics.calibration import SquaredErrors
from tmr2._metrics.excess import Excess
from tmr2._metrics.gain import no_topic_errors_by_term
from tmr2._metrics.likelihood import LogLikelihood
from tmr2._metrics.margins import Margins
from tmr2._metrics.predictive import Predictive, weight_of
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import Residuals, squared_predictions


class Explained(NamedTuple):
    residuals: Residuals
    by_term: Floats  # each term's calibrated residual
    thetas: list[Floats]  # for each batch, the mean over the folds
    excess_terms: NDArray[np.int32]
    n_folds: int


def explain(metric: Predictive, gathered: Gathered, run: Run) -> Explained:
    """For batches whose topics can stand in one Φ."""
    first = gathered.batches[0].topics
    if any(batch.topics.whole is not first.whole for batch in gathered.batches):
        raise several_phis(first.terms)
    folds = metric.kernel(first, run).folds
    n_folds, margins = int(folds.max()) + 1, Margins.of(gathered.counts, run)
    size = 8.0 * gathered.counts.shape[0] * first.phi.shape[0] * (n_folds + 2)
    require_memory(size, "theta for each fold of terms")
    prediction = metric.predict(gathered, run, keep_shares=True)
    residuals = metric.residuals_from(prediction, gathered.counts, run)
    weight, frequencies = weight_of(residuals.score), proportions(margins.totals)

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

    factor = spread_factor("predictive", residuals.score.n_documents)
    plain = frequencies * (margins.weighted_totals - prediction.sums.weighted_predictions)
    by_term = SquaredErrors(
        margins.term_squares - 2 * overlaps + squares,
        factor * (margins.term_squares - overlaps - plain),
        factor * no_topic_errors_by_term(margins),
    )
    order = in_corpus_order(batch.rows.ids for batch in gathered.batches)
    thetas = [shares.mean(axis=1) for shares in prediction.shares]
    return Explained(
        residuals, by_term.calibrated(weight), thetas, np.vstack(excess_terms)[order], n_folds
    )


class _Phis(NamedTuple):
    normalized: Matrix
    with_no_topics: Topics  # the term frequencies stand as one more topic

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats) -> "_Phis":
        phi, last = normalize_rows(topics.phi), frequencies[None, :]
        extended = stacked([phi, Csr(last) if isinstance(phi, Csr) else last])
        return cls(phi, Topics(topics.terms, extended))
