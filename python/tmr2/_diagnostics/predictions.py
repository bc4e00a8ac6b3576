"""Attribute predictive errors to terms, in total and within each document."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._diagnostics.tables import TermErrors
from tmr2._fit.batch import Gathered
from tmr2._metrics.cap import weighted
from tmr2._metrics.likelihood import N_EXCESS_TERMS, Excess
from tmr2._metrics.predictive import Prediction
from tmr2._metrics.residuals import (
    Margins,
    SquaredErrors,
    no_topic_errors_by_term,
)
from tmr2._tables.rows import csr_of
from tmr2._tables.shares import row_sums, with_data


class Explained(NamedTuple):
    by_term: TermErrors
    excess_terms: NDArray[np.int32]  # for each scored document


def explain(given: Gathered, prediction: Prediction, weight: float, run: Run) -> Explained:
    """Compute the calibrated errors of a prediction that was made with ``by_term``."""
    gathered, baseline = prediction.documents, prediction.baseline
    margins, frequencies = (
        Margins.of(weighted(gathered.counts, baseline.weights), run),
        baseline.frequencies,
    )
    overlaps, excess_terms = np.zeros(len(frequencies)), []  # for each term, Σ w·f
    for batch, probabilities in zip(gathered.batches, prediction.probabilities, strict=True):
        counts = csr_of(batch.rows[:3], batch.rows.n_terms)
        lengths, weights = row_sums(counts), baseline.weights[batch.rows.ids]
        overlaps += (weights * lengths) @ with_data(counts, counts.data * probabilities)
        blended = weight * probabilities + (1 - weight) * frequencies[counts.indices]
        found = core.excesses(batch.rows, blended, lengths, N_EXCESS_TERMS, run)
        excess_terms.append(Excess.of(*found, lengths).terms)

    plain = frequencies * (margins.weighted_totals - prediction.sums.weighted_predictions)
    by_term = SquaredErrors(
        margins.term_squares - 2 * overlaps + prediction.term_squares,
        baseline.factor * (margins.term_squares - overlaps - plain),
        baseline.factor * no_topic_errors_by_term(margins, frequencies),
    )
    totals = Margins.of(given.counts, run).totals
    return Explained(
        TermErrors(totals, by_term.calibrated(weight), by_term.baseline),
        np.vstack(excess_terms)[gathered.order][baseline.rows],
    )
