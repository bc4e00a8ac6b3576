"""Undoes a weighting of terms, such as TF-IDF, for every toolkit."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tmr2._data.arrays import Csr, Floats
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics

NOT_LINEAR = (
    "The model was fitted to binary or logarithmic counts but is scored on raw counts, like every "
    "other, so it underpredicts repeated words."
)


class Unweighted(NamedTuple):
    """Φ on the scale of counts. Θ goes with it, so that ΘΦ is the model's over the weights."""

    phi: Floats
    mass: Floats | None = None  # the tokens in a unit of each topic's weight

    def theta(self, shares: Floats) -> Floats:
        return shares if self.mass is None else weigh_topics(shares, self.mass)


@dataclasses.dataclass(frozen=True, eq=False)
class Weighting:
    weights: Floats  # one for each term
    # What the model is given for these counts.
    apply: Callable[[Csr], Csr] = lambda counts: counts
    # Each term's share of the training tokens. No topic can tell that of a term with no weight.
    frequencies: Floats | None = None
    is_linear: bool = True  # whether twice the count has twice the weight

    def undo(self, phi: Floats) -> Unweighted:
        has_weight = self.weights > 0
        counts = np.divide(phi, self.weights, out=np.zeros(phi.shape), where=has_weight)
        fixed = np.where(has_weight, 0.0, 0.0 if self.frequencies is None else self.frequencies)
        return Unweighted(normalize_rows(counts) * (1 - fixed.sum()) + fixed, row_sums(counts))
