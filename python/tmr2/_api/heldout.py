"""Held-out R², by document completion."""

from collections.abc import Sequence
from typing import Any

from tmr2 import _core
from tmr2._api.extract import fit_of, gather
from tmr2._base.arguments import random_seed
from tmr2._base.errors import InputError, no_documents
from tmr2._base.run import Documents, Run
from tmr2._data.batch import Batch
from tmr2._data.chunk import Chunk
from tmr2._data.corpus import known_length
from tmr2._data.rows import Rows, csr_of
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._models.adapter import Adapter, Match
from tmr2._models.fit_adapter import FitAdapter
from tmr2._models.mean_field import MeanField
from tmr2._models.registry import Registered, Source, resolve


def heldout_score(
    model: Any,
    corpus: Any,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: Any,
) -> Score:
    """R² on words that played no part in the prediction, with its standard error.

    Each document of ``corpus``, which the model must not have seen, is split into two random
    halves. Θ is inferred from one, in the same way for every toolkit, and the other is scored.
    Halves are shorter than documents, so compare held-out scores only with each other.

    ``seed`` fixes the split. The other arguments are as for ``score``.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    result = heldout_of(resolve(model, options), corpus, random_seed(seed), run)
    run.notes.emit()
    return result


def heldout_of(source: Source, corpus: Any, seed: int, run: Run) -> Score:
    if corpus is None or run.documents == "training":
        raise InputError(
            "a held-out score needs a corpus of documents that the model has not seen."
        )
    if isinstance(source, Registered):
        fit = fit_of(source, corpus, run)
        adapter = FitAdapter(fit)
        adapter.n_stored = None  # its counts are this corpus, not the training one
        return complete(
            adapter, [Chunk(fit.counts, range(len(fit.theta)), fit._unknown_tokens)], seed, run
        )
    source.require_one_phi()
    chunks = run.track(source.read(corpus, run), known_length(corpus), "documents", len)
    return complete(source, list(chunks), seed, run)


def complete(adapter: Adapter, chunks: Sequence[Chunk], seed: int, run: Run) -> Score:
    """Scores the hidden half of each document with the Θ of its observed half."""
    adapter.require_one_phi()
    if not chunks:
        raise no_documents()
    can_tell = adapter.n_stored and run.documents == "auto"
    if can_tell and adapter.recognise(Chunk.join(chunks), run) is Match.SAME:
        run.notes.warn(
            "These are the model's training documents, so the held-out score flatters it. Pass "
            "documents that it has not seen."
        )

    inference = MeanField.on(adapter.phi, adapter.alpha).prepare(run)
    parts = []
    for chunk in run.track(chunks, sum(map(len, chunks)), "documents", len):
        observed, hidden = (
            Rows.of(csr_of(half, adapter.n_terms), "corpus", chunk.rows.ids)
            for half in _core.split_tokens(chunk.rows, seed, run)
        )
        # Halved, so that their share is that among the scored tokens.
        unknown = chunk.unknown_tokens / 2
        parts.append(Batch(hidden, inference.infer(observed, run), adapter.phi, "heldout", unknown))
    run.notes.include(adapter.notes)
    return residuals_of(gather(parts, adapter, run), run).score
