"""The parts of a built-in source besides its terms: its inference, and its record of training."""

import abc
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeAlias

from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch
from tmr2._tables.arrays import Matrix

# From documents to their Θ.
Transform: TypeAlias = Callable[[Chunk, Run], Matrix]
# What training left in a model. It passes a corpus on, then raises if that was the training one.
LeakCheck: TypeAlias = Callable[[Iterable[Chunk], Run], Iterator[Chunk]]


class Inference(Protocol):
    """How a model treats documents that it was not trained on."""

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]: ...

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        """With their Φ, but no Θ."""

    def some_phi(self) -> Matrix:
        """One that tells how common each term is."""


class Record(abc.ABC):
    """What a model keeps of its training documents: their Θ, and enough to know them again."""

    @property
    @abc.abstractmethod
    def n_documents(self) -> int: ...

    def has_size_of(self, corpus: Chunk, run: Run) -> bool:
        return len(corpus) == self.n_documents

    @abc.abstractmethod
    def recognise(self, corpus: Chunk, run: Run) -> Chunk | None:
        """A corpus of the right size as training counted it, or ``None`` if it is another."""

    @abc.abstractmethod
    def batches(self, corpus: Chunk, run: Run) -> Iterable[Batch]:
        """A corpus of the right size, with the stored Θ."""

    def own(self, run: Run) -> Iterable[Batch] | None:
        """The training documents, if the model keeps their words as well."""
        return None
