"""The core's inference of Θ."""

import dataclasses
from typing import Self

import numpy as np

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import STOPPING, Topics
from tmr2._tables.arrays import Floats, Matrix, for_core
from tmr2._tables.shares import normalize_rows


@dataclasses.dataclass(eq=False)
class MeanField:
    """LDA's mean-field update. With a toolkit's own settings it gives that toolkit's Θ."""

    weights: Matrix
    alpha: Floats | float
    iterations: int
    tolerance: float
    epsilon: float
    _kernel: core.Inference | None = dataclasses.field(default=None, init=False)

    @classmethod
    def on(cls, topics: Topics) -> Self:
        """The inference that needs only Φ, and so is the same for every toolkit."""
        return cls(normalize_rows(topics.phi), topics.prior, *STOPPING)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_kernel": None}  # each worker prepares its own

    def __call__(self, chunk: Chunk, run: Run) -> Floats:
        n_topics = self.weights.shape[0]
        require_memory(8.0 * len(chunk) * n_topics, f"theta with {n_topics:,} topics")
        if self._kernel is None:
            alpha = np.broadcast_to(self.alpha, n_topics).tolist()
            stopping = int(self.iterations), float(self.tolerance), float(self.epsilon)
            self._kernel = core.Inference(for_core(self.weights, "phi"), alpha, stopping, run)
        return self._kernel.infer(chunk.rows, run)
