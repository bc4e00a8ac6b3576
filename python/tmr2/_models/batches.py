"""Pairs a corpus with Θ: the model's own where the documents are its own, else inferred."""

import itertools
from collections.abc import Iterable, Iterator

from tmr2._base.errors import InputError, no_documents
from tmr2._base.run import Run
from tmr2._data.batch import Batch, Topics
from tmr2._data.chunk import Chunk, PerDocument
from tmr2._data.corpus import known_length
from tmr2._models.adapter import Adapter, Match


class AdapterSource:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.n_stored = adapter, adapter.n_stored
        self.option = next((PerDocument(*entry) for entry in adapter.per_document.items()), None)
        self.terms, self.require_one_phi = adapter, adapter.require_one_phi

    def own(self, run: Run) -> Iterator[Batch]:
        return pair(self.adapter, None, run)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        yield from pair(self.adapter, self.adapter.read(corpus, run), run)

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        if self.n_stored and self.adapter.prefers_stored and run.documents == "auto":
            run.notes.add("On a cluster, theta is inferred even for the training documents.")
        for chunk in self.adapter.read(partition, run, first_row):
            yield from self.adapter.inferred(chunk, run)
        run.notes.include(self.adapter.notes)

    def unseen(self, corpus: object, run: Run) -> tuple[Topics, list[Chunk]]:
        self.require_one_phi()
        chunks = list(
            run.track(self.adapter.read(corpus, run), known_length(corpus), "documents", len)
        )
        return topics_for(self.adapter, chunks, run), chunks


def topics_for(adapter: Adapter, chunks: list[Chunk], run: Run) -> Topics:
    adapter.require_one_phi()
    if not chunks:
        raise no_documents()
    can_tell = adapter.n_stored and run.documents == "auto"
    if can_tell and adapter.recognise(Chunk.join(chunks), run) is Match.SAME:
        run.notes.warn(
            "These are the model's training documents, so the held-out score flatters it. Pass "
            "documents that it has not seen."
        )
    topics = adapter.shared
    run.notes.include(adapter.notes)
    return topics


def pair(adapter: Adapter, chunks: Iterable[Chunk] | None, run: Run) -> Iterator[Batch]:
    """Batches for the chunks, or for the model's own documents if there are none."""
    if chunks is not None:
        yield from _stored_or_inferred(adapter, iter(chunks), run)
    else:
        yield from adapter.own(run)
    run.notes.include(adapter.notes)


def _stored_or_inferred(adapter: Adapter, chunks: Iterator[Chunk], run: Run) -> Iterator[Batch]:
    insists = run.documents == "training"
    seen: list[Chunk] = []
    if adapter.n_stored and (insists or (run.documents == "auto" and adapter.prefers_stored)):
        is_all = _read_ahead(chunks, seen, adapter.n_stored)
        if not seen:
            return
        whole = Chunk.join(seen)
        match = adapter.recognise(whole, run) if is_all else Match.OTHER
        if _use_stored(match, insists, adapter.n_stored, run):
            yield from adapter.stored(whole, run)
            return

    n_documents = 0
    for chunk in itertools.chain(seen, chunks):
        yield from adapter.inferred(chunk, run)
        n_documents += len(chunk)
    adapter.check_options(n_documents)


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


def _use_stored(match: Match, insists: bool, n_stored: int, run: Run) -> bool:
    if match is Match.OTHER and insists:
        raise InputError(
            f'documents="training" needs the {n_stored:,} documents that the model was trained '
            'on, but the corpus has another number. Pass documents="new" to infer theta.'
        )
    if match is Match.SAME_SIZE:
        run.notes.warn(
            "The corpus has as many documents as the training one, but not the words that the "
            "model recorded; is it reordered, or prepared differently? "
            + (
                "The stored theta was used as asked, and may belong to other documents."
                if insists
                else 'Theta was inferred; documents="new" does that without this warning.'
            )
        )
    return insists or match is Match.SAME
