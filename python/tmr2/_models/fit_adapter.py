"""The adapter for a `Fit`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch
from tmr2._data.chunk import Chunk
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of, rows_of
from tmr2._data.labels import Labels
from tmr2._models.adapter import Adapter, Match, same_counts


class FitAdapter(Adapter):
    model: Fit
    prefers_stored = False

    def __init__(self, model: Fit) -> None:
        super().__init__(model)
        self.n_stored = len(model.theta)

    def topics(self) -> Floats:
        # A new object, so that no kernel prepared for an earlier Fit of this memory is reused.
        return self.model.phi.view()

    @property
    def alpha(self) -> Floats | None:
        return self.model.alpha

    @cached_property
    def vocabulary(self) -> Labels | None:
        return self.model.vocabulary

    @property
    def topic_labels(self) -> tuple[Any, ...] | None:
        return self.model._topic_labels

    def own(self, run: Run) -> Iterator[Batch]:
        return batches_of(self.model, run)

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        return (
            Match.SAME
            if same_counts(chunk.counts, rows_of(self.model).tidy(run))
            else Match.SAME_SIZE
        )

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [self.batch(chunk, self.model.theta, "stored")]
