"""The yardstick of a corpus: how well its nearest training documents predict a held-out one."""

import math

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.intervals import NORMAL_95, Ratio
from tmr2._metrics.residuals import Reference, SquaredErrors, best_weight
from tmr2._metrics.score import NEGLIGIBLE_GAIN, Score
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Positions, Rows

N_NEIGHBOURS = 50
# The cost grows with the product of these two, so a larger split is sampled.
MOST_TRAINING, MOST_HELDOUT = 20_000, 2_000


def is_sampled(n_training: float, n_test: float) -> bool:
    return n_training > MOST_TRAINING or n_test > MOST_HELDOUT


def _sample_of(n_documents: int, most: int, seed: int) -> Positions:
    """The positions of all documents or, if they are too many, of a seeded sample."""
    return np.sort(np.random.default_rng(seed).permutation(n_documents)[:most])


def neighbours_reference(
    training: Csr, baseline: Baseline, term_folds: NDArray[np.uint32], seed: int, run: Run
) -> Reference:
    """Predict the baseline's documents from tidy training counts in the same terms."""
    training = training[_sample_of(training.shape[0], MOST_TRAINING, seed)]
    n_cells = training.shape[0] * (int(term_folds.max()) + 1)
    require_memory(32.0 * n_cells + 48.0 * training.nnz, "the reference")
    sample = _sample_of(len(baseline.rows), MOST_HELDOUT, seed)
    rows, found = baseline.rows[sample], np.zeros((2, len(baseline.lengths)))
    counts = Rows.of(training), Rows.of(baseline.counts[rows])
    found[:, rows] = core.neighbour_errors(
        *counts, term_folds, baseline.frequencies, N_NEIGHBOURS, run
    ).T
    errors = baseline.beside(*found * baseline.weights)
    return Reference(sample, SquaredErrors(*(column[rows] for column in vars(errors).values())))


def beside_reference(score: Score, residual: Floats, errors: SquaredErrors[Floats]) -> Score:
    """Add the reference's figures, from its errors and the model's on the same documents."""
    if math.isnan(score.gain) or not errors.baseline.sum() > 0:
        return score
    weight = best_weight(SquaredErrors(*(float(column.sum()) for column in vars(errors).values())))
    removed = errors.baseline - errors.calibrated(weight)
    gain = Ratio(removed, errors.baseline)
    fields: dict[str, object] = {"reference_r2": score.baseline + gain.value * (1 - score.baseline)}
    if gain.value > max(NORMAL_95 * gain.standard_error, NEGLIGIBLE_GAIN):
        relative = Ratio(errors.baseline - residual, removed)
        margin = NORMAL_95 * relative.standard_error
        fields["relative_gain"] = max(relative.value, 0.0)  # which a sample may fall short of
        fields["_relative_interval"] = max(relative.value - margin, 0.0), relative.value + margin
    return score._with(score.r2, **fields)
