"""The adapter for a `Fit`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch
from tmr2._data.chunk import Chunk
from tmr2._data.fit import Fit
from tmr2._data.labels import Labels
from tmr2._data.rows import Rows
from tmr2._models.adapter import Adapter, Match, same_counts

# The multiply-adds in a batch: a fraction of a second, so that a progress bar moves.
_BATCH_WORK = 1 << 33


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
        fit, n_topics = self.model, len(self.phi)
        run.notes.include(Notes(fit._notes))
        unknown_tokens = fit._unknown_tokens
        for span, rows in self._rows().cut(_BATCH_WORK // n_topics**2 + 1, _BATCH_WORK // n_topics):
            theta = fit.theta[span]
            yield Batch(rows, theta, self.phi, fit._kind, unknown_tokens)
            unknown_tokens = 0.0

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        return Match.SAME if same_counts(chunk.counts, self._rows().tidy(run)) else Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [self.batch(chunk, self.model.theta, "stored")]

    def _rows(self) -> Rows:
        rows = Rows.of(self.model.counts)
        if rows.n_documents != len(self.model.theta):
            raise InputError("the Fit's counts or theta were resized. Make a new Fit from them.")
        return rows
