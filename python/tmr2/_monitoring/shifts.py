"""Test which of the model's topics rose or fell in the last period."""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tmr2._base.run import Run
from tmr2._corpus.phrases import without_columns
from tmr2._fit.batch import Batch, Gathered, WholeBatch
from tmr2._metrics.topic_shares import GroupShares, shares_of
from tmr2._models.inference import with_inferred_theta
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows

# This is the family-wise error rate over all topics.
_LEVEL = 0.01
# A term in this many documents is too frequent for a model to recognise a document by it.
_COMMON = 10


def shifts_of(whole: WholeBatch, shares: GroupShares, periods: Csr, run: Run) -> NDArray[np.intp]:
    """Return 1 for each topic that rose significantly, -1 if it fell, and otherwise 0.

    A model recognises its training documents by their rare words, so it assigns them differently
    from new documents on the same subjects. A change must therefore also be significant on frequent
    words alone.
    """
    least_z = -special.ndtri(_LEVEL / 2 / max(whole.topics.n_live, 1))
    z = shares.z_of_last()
    signs = np.where(abs(z) > least_z, np.sign(z), 0).astype(np.intp)
    if whole.kind == "stored" or not signs.any():  # Only training documents have a stored Θ.
        return signs
    return np.where(signs * _z_by_common_words(whole, periods, run) > least_z, signs, 0)


def _z_by_common_words(whole: WholeBatch, periods: Csr, run: Run) -> Floats:
    is_rare = np.bincount(whole.counts.indices, minlength=whole.rows.n_terms) < _COMMON
    phi = normalize_rows(without_columns(whole.topics.phi, is_rare))
    counts = without_columns(whole.counts, is_rare | (phi.sum(axis=0) == 0))
    if not counts.nnz:
        return np.zeros(phi.shape[0])
    topics = dataclasses.replace(whole.topics, phi=phi, alpha=None)
    unseen = Gathered([Batch(Rows.of(counts), None, topics, "predictive")])
    by_batch = []
    for batch in with_inferred_theta(unseen, run):
        assert batch.theta is not None
        rows = np.asarray(batch.rows.ids)
        by_batch.append(GroupShares.of(shares_of(batch.theta, counts[rows]), periods[:, rows]))
    return GroupShares(*(np.sum(sums, axis=0) for sums in zip(*by_batch, strict=True))).z_of_last()
