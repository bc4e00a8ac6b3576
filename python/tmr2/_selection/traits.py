"""Toolkit-independent traits that show whether two fits are the same model."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tmr2._base.run import Run
from tmr2._fit.batch import Batch
from tmr2._metrics.r_squared import RSquared
from tmr2._tables.arrays import Floats
from tmr2._tables.labels import Labels, positions
from tmr2._tables.rows import csr_of
from tmr2._tables.shares import proportions, row_sums


class Traits(NamedTuple):
    """Summary statistics of a model on some documents."""

    gain: float  # in-sample
    n_topics: int
    terms: Labels
    # This is each term's share of the single words. A term that occurs only once has 0.
    shares: Floats
    # This is the share of predicted tokens on terms that no document uses. A model can have those
    # terms only from other documents, or from its prior.
    unused_share: float
    volume: float  # the amount of training, in the toolkit's own unit

    @classmethod
    def of(cls, batches: Sequence[Batch], run: Run, volume: float = math.nan) -> Self:
        sums, topics = RSquared().total(batches, run), batches[0].topics
        baseline, is_unused = sums.no_topic_residual, (sums.terms == 0).astype(np.float64)
        n_unused = sum(_predicted_tokens(batch, is_unused) for batch in batches)
        return cls(
            1 - sums.residual / baseline if baseline else math.nan,
            topics.phi.shape[0],
            topics.terms.texts,
            proportions(np.where(topics.terms.phrases, 0.0, sums.terms)) * (sums.terms > 1),
            n_unused / (sums.n_tokens or 1),
            volume,
        )

    def share_lacked_by(self, other: Self) -> float:
        """Return the share of the tokens whose terms the other model lacks."""
        return float(self.shares[positions(self.terms, other.terms) < 0].sum())


def _predicted_tokens(batch: Batch, is_chosen: Floats) -> float:
    assert batch.theta is not None
    lengths = row_sums(csr_of(batch.rows[:3], batch.rows.n_terms))
    return float((lengths * (batch.theta @ (batch.topics.phi @ is_chosen))).sum())
