"""The reference model: tmr2's own fit with the same number of topics, scored on the same split."""

import math

import numpy as np

from tmr2._base.run import Run
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Gathered, Topics
from tmr2._fit.common_terms import TermCounts
from tmr2._fit.own_fit import fit_topics
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.cap import capped
from tmr2._metrics.intervals import NORMAL_95, Ratio
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.residuals import Reference, SquaredErrors, best_weight
from tmr2._metrics.score import NEGLIGIBLE_GAIN, Score
from tmr2._tables.arrays import Floats, Matrix
from tmr2._tables.rows import Positions, Rows
from tmr2._tables.shares import normalize_rows

# A larger split is sampled down to this many training documents, entries and test documents.
MOST_FITTED, MOST_ENTRIES, MOST_TESTED = 30_000, 1_500_000, 2_000
# Above these sizes, Φ gets no pseudo-counts, so that it stays sparse and predicts faster.
_MOST_DENSE_TOPICS, _MOST_DENSE_VALUES = 300, 1 << 22


def reference_of(
    training: TermCounts, n_topics: int, baseline: Baseline, metric: Predictive, run: Run
) -> Reference:
    """Fit topics to tidy training counts, and predict the baseline's documents with them."""
    terms, counts = training
    seed, run = metric.term_folds.seed, run.part()
    fitted = _sample_of(np.diff(counts.indptr), MOST_FITTED, seed)
    tokens = fit_topics(capped(counts[fitted]), terms, n_topics, seed, run)
    is_small = n_topics <= _MOST_DENSE_TOPICS and n_topics * len(terms) <= _MOST_DENSE_VALUES
    phi: Matrix = tokens.phi() if is_small else normalize_rows(tokens.by_term)

    sample = _sample_of(np.zeros(len(baseline.rows), np.intp), MOST_TESTED, seed)
    tested = baseline.of_rows(baseline.rows[sample])
    topics = Topics(Terms(None, len(terms), terms), phi)
    documents = Gathered([Batch(Rows.of(tested.counts), None, topics, "predictive")])
    errors = Predictive(metric.term_folds).predict(documents, tested, run).errors
    is_sampled = len(fitted) < counts.shape[0] or len(sample) < len(baseline.rows)
    return Reference(sample, errors, is_sampled)


def _sample_of(n_entries: Positions, most: int, seed: int) -> Positions:
    """Sample up to ``most`` documents, stopping early if their entries reach the limit."""
    order = np.random.default_rng(seed).permutation(len(n_entries))[:most]
    return np.sort(order[np.cumsum(n_entries[order]) - n_entries[order] < MOST_ENTRIES])


def beside_reference(score: Score, residual: Floats, errors: SquaredErrors[Floats]) -> Score:
    """Add the reference model's scores, from its errors and the model's on the same documents."""
    if math.isnan(score.gain) or not errors.baseline.sum() > 0:
        return score
    weight = best_weight(SquaredErrors(*(float(column.sum()) for column in vars(errors).values())))
    removed = errors.baseline - errors.calibrated(weight)
    gain = Ratio(removed, errors.baseline)
    fields: dict[str, object] = {
        "reference_r2": score.baseline + gain.value * (1 - score.baseline),
        "_reference": "fit",  # A pickle without this field is read as format 6.
    }
    if gain.value > max(NORMAL_95 * gain.standard_error, NEGLIGIBLE_GAIN):
        relative = Ratio(errors.baseline - residual, removed)
        margin = NORMAL_95 * relative.standard_error
        fields["relative_gain"] = max(relative.value, 0.0)  # it can be negative on a sample
        fields["_relative_interval"] = max(relative.value - margin, 0.0), relative.value + margin
    return score._with(score.r2, **fields)
