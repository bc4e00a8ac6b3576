"""The inference of models with a Φ for each slice of the documents: a time, or a group."""

import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeAlias

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, GroupPlace, Topics, slices_of
from tmr2._models.mean_field import MeanField
from tmr2._tables.arrays import Floats, Matrix
from tmr2._tables.labels import Labels, as_labels, positions
from tmr2._tables.per_document import PerDocument

Slices: TypeAlias = Callable[[Chunk], Iterable[tuple[Chunk, Topics]]]


@dataclasses.dataclass(frozen=True)
class SlicedInference:
    """Only its batches carry a Φ."""

    infer: Callable[[Chunk, Run], Iterable[Batch]]
    slices: Slices
    first_phi: Callable[[], Matrix]

    @classmethod
    def by_option(cls, topics_at: Callable[[int], Topics], without_option: str) -> Self:
        """The user gives each document's slice, and Θ is inferred from that slice's Φ and α."""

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
    """There may be too many to hold at once. Groups are few, and can stand in one Φ."""


def group_topics(
    terms: Terms,
    phis: Sequence[Floats],
    groups: Labels,
    topics: Sequence[object],
    alpha: Floats | None = None,
) -> list[Topics]:
    """Those of each group, with their place among the topics of all groups."""
    n_topics = len(topics)
    labels = tuple(f"{topic} ({group})" for group in groups for topic in topics)
    phi = np.vstack(phis)
    prior = None if alpha is None else np.tile(alpha, len(phis))
    whole = Topics(terms, phi, prior, labels, n_groups=len(phis))
    spans = (slice(start, start + n_topics) for start in range(0, len(phi), n_topics))
    return [Topics(terms, phi[span], alpha, group=GroupPlace(whole, span)) for span in spans]


def slice_option(name: str, given: object, slices: Labels) -> PerDocument | None:
    """The number of each document's slice, from its name."""
    if given is None:
        return None
    listed = PerDocument.listed(name, given)
    names = as_labels(listed.values)
    numbers = positions(names, slices)
    if (numbers < 0).any():
        row = int(numbers.argmin())
        raise InputError(
            f"{name}, row {row}: the model has no {reprlib.repr(names[row])}, only "
            f"{reprlib.repr(slices)}."
        )
    return dataclasses.replace(listed, values=numbers)
