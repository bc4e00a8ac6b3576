"""Settings for the core's inference of Θ."""

from typing import Any, NamedTuple

import numpy as np

from tmr2 import _core
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, as_matrix
from tmr2._data.shares import normalize_rows, row_sums

DEFAULT_ALPHA = 0.1


class MeanField(NamedTuple):
    """The arguments with which the core's inference gives a toolkit's Θ."""

    weights: Floats
    alpha: Any
    iterations: int
    tolerance: float
    epsilon: float

    @classmethod
    def on(cls, phi: Floats, alpha: Floats | None) -> "MeanField":
        """The inference that needs only Φ, and so is the same for every toolkit."""
        prior = np.where(row_sums(phi) > 0, DEFAULT_ALPHA if alpha is None else alpha, 0.0)
        return cls(normalize_rows(phi), prior, 100, 1e-3, 1e-100)

    def prepare(self, run: Run) -> _core.Inference:
        alpha = np.broadcast_to(self.alpha, len(self.weights)).tolist()
        stopping = int(self.iterations), float(self.tolerance), float(self.epsilon)
        return _core.Inference(as_matrix(self.weights, "phi"), alpha, *stopping, run)
