"""The source of any model that is arrays plus a transform."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Unweighted, Weighting
from tmr2._fit.batch import Batch, Topics
from tmr2._models.composed import BuiltInSource
from tmr2._models.mean_field import MeanField
from tmr2._models.parts import LeakCheck, Record, Transform
from tmr2._models.rare_terms import RareTermsCheck
from tmr2._models.weighing import WeightingPolicy
from tmr2._tables.arrays import Matrix, as_matrix
from tmr2._tables.per_document import PerDocument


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
    leak_check: LeakCheck | None = None,
    notes: Notes | None = None,
    rare_terms: Callable[[], RareTermsCheck | None] | None = None,
    policy: WeightingPolicy | None = None,
) -> BuiltInSource:
    """Without a ``transform``, Θ is inferred from Φ and α alone."""
    inference = PlainInference(topics, transform)
    notes, policy = notes or Notes(), policy or WeightingPolicy()
    return BuiltInSource(
        topics.terms, inference, record, option, leak_check, notes, rare_terms, policy
    )


@dataclasses.dataclass(frozen=True)
class PlainInference:
    """Where the model sees counts weighted, ``shared`` and ``transform`` are as it has them."""

    shared: Topics
    transform: Transform | None = None
    _undone: dict[Weighting, tuple[Topics, Unweighted]] = dataclasses.field(
        default_factory=dict, init=False
    )

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.unseen(chunk, self._on_counts(chunk.weighting)[0])]

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        theta = (self.transform or self._mean_field)(chunk.weighted, run)
        topics, unweighted = self._on_counts(chunk.weighting)
        if unweighted:
            theta = unweighted.theta(as_matrix(theta, "theta"))
        return [Batch.of(chunk, theta, topics, "inferred")]

    def some_phi(self) -> Matrix:
        return self.shared.phi

    def _on_counts(self, weighting: Weighting | None) -> tuple[Topics, Unweighted | None]:
        if weighting is None:
            return self.shared, None
        if weighting not in self._undone:
            found = weighting.undo(as_matrix(self.shared.phi, "phi"))
            self._undone[weighting] = dataclasses.replace(self.shared, phi=found.phi), found
        return self._undone[weighting]

    @cached_property
    def _mean_field(self) -> MeanField:
        return MeanField.on(self.shared)


@dataclasses.dataclass(frozen=True)
class NoInference:
    """The inference of a model whose Φ can be had only from its training documents."""

    terms: Terms
    weights: Matrix
    lacking: str

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        raise InputError(
            f"this {self.terms.model_name} does not keep {self.lacking}, so it scores only its "
            "training documents, in their order. For any others, pass "
            "tmr2.extract(model, training_documents) as the model."
        )

    unseen = batches

    def some_phi(self) -> Matrix:
        return self.weights


@dataclasses.dataclass(frozen=True)
class NotSentToWorkers:
    """The transform of a model that cannot be pickled. Workers get one of arrays in its place."""

    transform: Transform
    topics: Topics

    def __call__(self, chunk: Chunk, run: Run) -> Matrix:
        return self.transform(chunk, run)

    def __reduce__(self) -> tuple[object, ...]:
        return partial, (_in_its_place, MeanField.on(self.topics))


def _in_its_place(inference: MeanField, chunk: Chunk, run: Run) -> Matrix:
    run.notes.add('The model cannot be sent to workers, so theta is as with inference="rust".')
    return inference(chunk, run)


@dataclasses.dataclass(frozen=True)
class KeptTheta(Record):
    """Θ of the training documents, and a test for their counts."""

    topics: Topics
    theta: Matrix
    is_training: Callable[[Chunk, Run], bool]

    @property
    def n_documents(self) -> int:
        return int(self.theta.shape[0])

    def recognise(self, corpus: Chunk, run: Run) -> Chunk | None:
        return corpus if self.is_training(corpus, run) else None

    def batches(self, corpus: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.of(corpus, self.theta, self.topics, "stored")]
