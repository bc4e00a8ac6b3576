"""The ways in which a model infers Θ for documents that it was not trained on."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Protocol, Self, TypeAlias

import numpy as np

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Unweighted, Weighting
from tmr2._fit.batch import STOPPING, Batch, Gathered, Topics, slices_of
from tmr2._tables.arrays import Floats, Matrix, as_matrix, for_core
from tmr2._tables.shares import normalize_rows

# A function from documents to their Θ.
Transform: TypeAlias = Callable[[Chunk, Run], Matrix]

Slices: TypeAlias = Callable[[Chunk], Iterable[tuple[Chunk, Topics]]]


class Inference(Protocol):
    """How a model treats documents that it was not trained on."""

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        """Return the documents with their Φ and an inferred Θ."""

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        """Return the documents with their Φ, but without Θ."""

    def some_phi(self) -> Matrix:
        """Return any Φ of the model, as an estimate of how frequent each term is."""


@dataclasses.dataclass(eq=False)
class MeanField:
    """LDA's mean-field update. With a toolkit's settings, it reproduces that toolkit's Θ."""

    weights: Matrix
    alpha: Floats | float
    iterations: int
    tolerance: float
    epsilon: float
    _kernel: core.Inference | None = dataclasses.field(default=None, init=False)

    @classmethod
    def on(cls, topics: Topics) -> Self:
        """Make the inference that needs only Φ, and so is the same for every toolkit."""
        return cls(normalize_rows(topics.phi), topics.prior, *STOPPING)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_kernel": None}  # each worker builds its own kernel

    def __call__(self, chunk: Chunk, run: Run) -> Floats:
        n_topics = self.weights.shape[0]
        require_memory(8.0 * len(chunk) * n_topics, f"theta with {n_topics:,} topics")
        if self._kernel is None:
            alpha = np.broadcast_to(self.alpha, n_topics).tolist()
            stopping = int(self.iterations), float(self.tolerance), float(self.epsilon)
            self._kernel = core.Inference(for_core(self.weights, "phi"), alpha, stopping, run)
        return self._kernel.infer(chunk.rows, run)


def with_inferred_theta(unseen: Gathered, run: Run) -> Iterator[Batch]:
    """Infer each document's Θ from its words, in the same way for every model."""
    inference_on = lru_cache(1)(MeanField.on)
    for batch in unseen.cut():
        chunk = Chunk(batch.rows.tidy(run), batch.rows.ids)
        yield Batch.of(chunk, inference_on(batch.topics)(chunk, run), batch.topics, "inferred")


@dataclasses.dataclass(frozen=True)
class PlainInference:
    """The inference of a model with one Φ.

    If the model takes weighted counts, ``shared`` and ``transform`` are on the weighted scale, and
    this class undoes the weighting.
    """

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
            unweighted = weighting.undo(as_matrix(self.shared.phi, "phi"))
            self._undone[weighting] = (
                dataclasses.replace(self.shared, phi=unweighted.phi, shown=unweighted.shown),
                unweighted,
            )
        return self._undone[weighting]

    @cached_property
    def _mean_field(self) -> MeanField:
        return MeanField.on(self.shared)


@dataclasses.dataclass(frozen=True)
class NoInference:
    """The inference of a model whose Φ can be estimated only from its training documents."""

    terms: Terms
    weights: Matrix
    lacking: str

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        raise InputError(
            f"this {self.terms.model_name} does not keep {self.lacking}, so it can score only its "
            "training documents, in their original order. To score other documents, pass "
            "tmr2.extract(model, training_documents) as the model."
        )

    unseen = batches

    def some_phi(self) -> Matrix:
        return self.weights


@dataclasses.dataclass(frozen=True)
class NotSentToWorkers:
    """The transform of a model that cannot be pickled. Workers get tmr2's own inference instead."""

    transform: Transform
    topics: Topics

    def __call__(self, chunk: Chunk, run: Run) -> Matrix:
        return self.transform(chunk, run)

    def __reduce__(self) -> tuple[object, ...]:
        return partial, (_in_its_place, MeanField.on(self.topics))


def _in_its_place(inference: MeanField, chunk: Chunk, run: Run) -> Matrix:
    run.notes.add("inferred-in-rust")
    return inference(chunk, run)


@dataclasses.dataclass(frozen=True)
class SlicedInference:
    """The inference of a model with a Φ for each slice of the documents, such as a group.

    Each batch carries the Φ of its slice.
    """

    infer: Callable[[Chunk, Run], Iterable[Batch]]
    slices: Slices
    first_phi: Callable[[], Matrix]

    @classmethod
    def by_option(cls, topics_at: Callable[[int], Topics], without_option: str) -> Self:
        """Make the inference in which the user's slice for each document selects Φ and α."""

        def slices(chunk: Chunk) -> Iterator[tuple[Chunk, Topics]]:
            if chunk.option is None:
                raise InputError(without_option)
            for number, _, part in slices_of(chunk, chunk.option.at(chunk.ids)):
                yield part, topics_at(number)

        return cls.by_mean_field(slices, lambda: topics_at(0).phi)

    @classmethod
    def by_mean_field(cls, slices: Slices, first_phi: Callable[[], Matrix]) -> Self:
        def infer(chunk: Chunk, run: Run) -> Iterator[Batch]:
            for part, topics in slices(chunk):
                yield Batch.of(part, MeanField.on(topics)(part, run), topics, "inferred")

        return cls(infer, slices, first_phi)

    def some_phi(self) -> Matrix:
        return self.first_phi()

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return self.infer(chunk, run)

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return (Batch.unseen(part, topics) for part, topics in self.slices(chunk))


class TimeSlicedInference(SlicedInference):
    """Inference over time slices. There may be too many of them to stack in one Φ."""
