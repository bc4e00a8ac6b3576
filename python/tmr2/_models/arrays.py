"""The source of any model that is arrays plus a transform."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, as_matrix
from tmr2._data.batch import Batch, Topics
from tmr2._data.chunk import Chunk, PerDocument
from tmr2._data.terms import Terms
from tmr2._models.composed import Composed
from tmr2._models.mean_field import MeanField
from tmr2._models.parts import Record, Trace, Transform


def as_topics(
    model: object,
    phi: ArrayLike,
    alpha: ArrayLike | None = None,
    terms: Callable[[object, int], Terms] = Terms,
) -> Topics:
    """From a toolkit's arrays. ``terms`` gets the model, and the number of columns of Φ."""
    matrix = as_matrix(phi, "phi")
    prior = None if alpha is None else np.full(len(matrix), alpha, dtype=np.float64)
    return Topics(terms(model, matrix.shape[1]), matrix, prior)


def from_arrays(
    topics: Topics,
    transform: Transform | None = None,
    record: Record | None = None,
    *,
    option: PerDocument | None = None,
    trace: Trace | None = None,
    notes: Notes | None = None,
) -> Composed:
    """Without a ``transform``, Θ is inferred from Φ and α alone."""
    inference = Transformed(topics, transform)
    return Composed(topics.terms, inference, record, option, trace, notes or Notes())


@dataclasses.dataclass(frozen=True)
class Transformed:
    shared: Topics
    transform: Transform | None = None

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.unseen(chunk, self.shared)]

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        theta = (self.transform or self._mean_field)(chunk, run)
        return [Batch.of(chunk, theta, self.shared, "inferred")]

    @cached_property
    def _mean_field(self) -> MeanField:
        return MeanField.on(self.shared)


@dataclasses.dataclass(frozen=True)
class KeptTheta(Record):
    """Θ of the training documents, and a test for their counts."""

    topics: Topics
    theta: Floats
    is_training: Callable[[Chunk, Run], bool]

    @property
    def n_documents(self) -> int:
        return len(self.theta)

    def recognise(self, corpus: Chunk, run: Run) -> Chunk | None:
        return corpus if self.is_training(corpus, run) else None

    def batches(self, corpus: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.of(corpus, self.theta, self.topics, "stored")]
