"""Pairs a corpus with Θ: the model's own where the documents are its own, else inferred."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.batch import Batch
from tmr2._data.chunk import Chunk
from tmr2._data.corpus import known_length
from tmr2._data.fit import Fit
from tmr2._models.adapter import Adapter, Match
from tmr2._models.fit_adapter import FitAdapter
from tmr2._models.registry import Registered, Source


def batches(source: Source, corpus: Any, run: Run) -> Iterator[Batch]:
    """Every document of the corpus, once."""
    total = known_length(corpus)
    if isinstance(source, Registered):
        fits = source.fits(corpus, run.documents)
        found: Iterator[Batch] = (batch for fit in fits for batch in fit_batches(fit, corpus, run))
    elif corpus is None:
        found, total = pair(source, None, run), source.n_stored
    else:
        found = pair(source, source.read(corpus, run), run)
    return run.track(found, total, "documents", lambda batch: batch.rows.n_documents)


def fit_batches(fit: Fit, corpus: Any, run: Run) -> Iterator[Batch]:
    """The batches of a `Fit` that a registered function made from ``corpus``."""
    is_stored = corpus is None or run.documents == "training"
    for batch in FitAdapter(fit).own(run):
        yield batch if is_stored else dataclasses.replace(batch, kind="inferred")


def pair(adapter: Adapter, chunks: Iterable[Chunk] | None, run: Run) -> Iterator[Batch]:
    """Batches for the chunks, or for the model's own documents if there are none."""
    if chunks is not None:
        yield from _stored_or_inferred(adapter, iter(chunks), run)
    elif run.documents == "new":
        raise InputError('documents="new" needs a corpus to infer theta from.')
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
