"""The source of any model that is clusters, each a topic pooled from its documents' counts."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Kind, Topics
from tmr2._fit.clusters import one_hot, pool, theta_of_members
from tmr2._models.inference import Transform
from tmr2._models.records import Record
from tmr2._tables.arrays import Csr, Matrix


class Clustering:
    """The cluster of each training document. Topics follow the order of the clusters' labels."""

    def __init__(self, terms: Terms, labels: ArrayLike, names: ArrayLike | None = None) -> None:
        """``names`` lists the clusters, if some have none of these documents."""
        self.terms, self.names = terms, np.unique(labels if names is None else names)
        self.members = self.one_hot(labels)

    def one_hot(self, labels: ArrayLike) -> Csr:
        return one_hot(labels, self.names)

    def pool(self, training_counts: Csr) -> Csr:
        return pool(self.members, training_counts)

    def topics(self, phi: Csr) -> Topics:
        return Topics(self.terms, phi, labels=tuple(self.names.tolist()))

    def record(
        self, recognise: Callable[[Chunk, Run], Chunk | None], shares: Transform, kind: Kind
    ) -> Record:
        """The record of the training documents. Its Φ is pooled from the corpus that is scored."""

        def batches(corpus: Chunk, run: Run) -> Iterable[Batch]:
            topics = self.topics(self.pool(corpus.counts))
            return [_batch(corpus, shares(corpus, run), topics, kind)]

        return Record(self.members.shape[0], recognise, batches)

    def training_batches(self, training: Chunk, rows: object, members: Matrix) -> Iterable[Batch]:
        """The `Batching` of training documents, whose Φ is pooled from their memberships."""
        phi = pool(Csr(members), training.counts)
        return [_batch(training, members, self.topics(phi), "stored")]


@dataclasses.dataclass(frozen=True)
class ClusterInference:
    """Assigns new documents to clusters. Φ comes from training, since pooling them would leak."""

    clustering: Clustering
    assign: Transform
    recover_phi: Callable[[], Csr]
    # What is to be said wherever that Φ is used.
    caveats: Notes

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        topics = self._topics(run)  # first, since nothing else matters if it is lost
        return [_batch(chunk, self.assign(chunk, run), topics, "inferred")]

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.unseen(chunk, self._topics(run))]

    def some_phi(self) -> Matrix:
        return self._recovered.phi

    def _topics(self, run: Run) -> Topics:
        run.notes.include(self.caveats)
        return self._recovered

    @cached_property
    def _recovered(self) -> Topics:
        return self.clustering.topics(self.recover_phi())


def _batch(chunk: Chunk, theta: Matrix, topics: Topics, kind: Kind) -> Batch:
    return Batch.of(chunk, theta_of_members(theta, topics.phi), topics, kind)
