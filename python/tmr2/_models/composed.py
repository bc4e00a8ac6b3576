"""Every built-in source. It pairs a corpus with Θ: stored for the model's own, else inferred."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.batch import Batch, several_phis
from tmr2._data.chunk import Chunk, PerDocument
from tmr2._data.located import located
from tmr2._data.terms import Terms
from tmr2._models.parts import Inference, Record, Trace
from tmr2._models.slices import Sliced, TimeSliced


@dataclasses.dataclass(frozen=True)
class Composed:
    """A `Source`, of the model as it was when this was made."""

    terms: Terms
    inference: Inference
    record: Record | None = None
    option: PerDocument | None = None
    trace: Trace | None = None
    # What every result of this model has to say.
    notes: Notes = dataclasses.field(default_factory=Notes)

    @property
    def n_stored(self) -> int | None:
        return self.record.n_documents if self.record else None

    def own(self, run: Run) -> Iterator[Batch]:
        kept = self.record.own(run) if self.record else None
        if kept is None:
            raise InputError(
                f"this {self.terms.model_name} does not keep its documents, so pass a corpus."
            )
        yield from kept
        run.notes.include(self.notes)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        return self.pair(self.read(corpus, run), run)

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        if self.n_stored and self.looks_for_training(run):
            run.notes.add("On a cluster, theta is inferred even for the training documents.")
        for chunk in self.read(partition, run, first_row):
            yield from self._new(chunk, run)
        run.notes.include(self.notes)

    def select(self, frame: Any) -> Any:
        return self.terms.select(frame)

    def unseen(self) -> "Composed":
        # Of all that a user can give for each document, only its slice bears on Φ.
        option = self.option if isinstance(self.inference, Sliced) else None
        return _Unseen(self.terms, self.inference, None, option, self.trace, self.notes)

    def require_one_phi(self) -> None:
        if isinstance(self.inference, TimeSliced):
            raise several_phis(self.terms)

    # The steps of the above. Training hooks read once, and take the others at each score.

    def read(self, given: object, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        corpus = located(self.terms.parse(given), self.terms, self.inference.some_phi, run.notes)
        corpus = dataclasses.replace(corpus, option=self.option or corpus.option)
        yield from self.terms.count(corpus, run, first_row)

    def pair(self, corpus: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        chunks, seen = iter(corpus), list[Chunk]()
        stored = None
        if self.record and self.n_stored and self.looks_for_training(run):
            has_ended = _read_ahead(chunks, seen, self.n_stored)
            if not seen:
                return
            stored = _stored(self.record, Chunk.join(seen) if has_ended else None, run)
        yield from self._inferred(itertools.chain(seen, chunks), run) if stored is None else stored
        run.notes.include(self.notes)

    def looks_for_training(self, run: Run) -> bool:
        return run.documents != "new"

    def _inferred(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        n_documents = 0
        for chunk in chunks:
            yield from self._new(chunk, run)
            n_documents += len(chunk)
        if self.option:
            self.option.require_length(n_documents)

    def _new(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return self.inference.batches(chunk, run)


class _Unseen(Composed):
    def pair(self, corpus: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        if self.trace and self.looks_for_training(run):
            corpus = self.trace(corpus, run)
        return super().pair(corpus, run)

    def _new(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return self.inference.unseen(chunk, run)


def _read_ahead(chunks: Iterator[Chunk], seen: list[Chunk], n_stored: int) -> bool:
    """Reads into ``seen`` while the corpus may be the training one, and says if it ended.

    So a stream is held only up to the size that the model holds anyway. Empty documents do not
    count, because some toolkits drop them.
    """
    n_documents = 0
    for chunk in chunks:
        seen.append(chunk)
        n_documents += int(chunk.has_words.sum())
        if n_documents > n_stored:
            return False
    return True


def _stored(record: Record, corpus: Chunk | None, run: Run) -> Iterable[Batch] | None:
    """The corpus with the stored Θ, if that is to be used. ``None`` stands for a longer corpus."""
    insists = run.documents == "training"
    if corpus is None or not record.has_size_of(corpus, run):
        if insists:
            raise InputError(
                f'documents="training" needs the {record.n_documents:,} documents that the model '
                'was trained on, but the corpus has another number. Pass documents="new" to infer '
                "theta."
            )
        return None
    if recognised := record.recognise(corpus, run):
        return record.batches(recognised, run)
    run.notes.warn(
        "The corpus has as many documents as the training one, but not the words that the model "
        "recorded; is it reordered, or prepared differently? "
        + (
            "The stored theta was used as asked, and may belong to other documents."
            if insists
            else 'Theta was inferred; documents="new" does that without this warning.'
        )
    )
    return record.batches(corpus, run) if insists else None
