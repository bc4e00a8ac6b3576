"""Where predictive errors lie: in which terms, and in which terms of each document."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._diagnostics.tables import TermErrors
from tmr2._fit.batch import Gathered
from tmr2._metrics.likelihood import N_EXCESS_TERMS, Excess
from tmr2._metrics.predictive import Prediction
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import (
    Margins,
    SquaredErrors,
    no_topic_errors_by_term,
)
from tmr2._tables.rows import csr_of
from tmr2._tables.shares import proportions, row_sums, with_data


class Explained(NamedTuple):
    by_term: TermErrors
    excess_terms: NDArray[np.int32]  # for each document that counts


def explain(given: Gathered, prediction: Prediction, weight: float, run: Run) -> Explained:
    """Find the errors of a prediction that was made ``by_term``, with this calibration."""
    gathered = prediction.documents
    margins = Margins.of(gathered.counts, run)
    frequencies, squares = proportions(margins.totals), prediction.term_squares
    overlaps, excess_terms = np.zeros(len(frequencies)), []  # for each term, Σ w·f
    for batch, probabilities in zip(gathered.batches, prediction.probabilities, strict=True):
        counts = csr_of(batch.rows[:3], batch.rows.n_terms)
        lengths = row_sums(counts)
        overlaps += lengths @ with_data(counts, counts.data * probabilities)
        blended = weight * probabilities + (1 - weight) * frequencies[counts.indices]
        found = core.excesses(batch.rows, blended, lengths, N_EXCESS_TERMS, run)
        excess_terms.append(Excess.of(*found, lengths).terms)

    factor = spread_factor("predictive", prediction.sums.count_documents(run))
    plain = frequencies * (margins.weighted_totals - prediction.sums.weighted_predictions)
    by_term = SquaredErrors(
        margins.term_squares - 2 * overlaps + squares,
        factor * (margins.term_squares - overlaps - plain),
        factor * no_topic_errors_by_term(margins),
    )
    by_document = np.vstack(excess_terms)[gathered.order]
    return Explained(
        TermErrors(
            Margins.of(given.counts, run).totals, by_term.calibrated(weight), by_term.baseline
        ),
        by_document[margins.lengths > 0] if run.drop_empty else by_document,
    )
