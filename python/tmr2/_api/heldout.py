"""Held-out R², by document completion."""

from collections.abc import Iterator, Sequence

from tmr2._base import core
from tmr2._base.arguments import random_seed
from tmr2._base.errors import InputError
from tmr2._base.run import Documents, Run
from tmr2._data.batch import Batch, Topics
from tmr2._data.chunk import Chunk
from tmr2._data.gather import gather
from tmr2._data.rows import csr_of
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._models.mean_field import MeanField
from tmr2._models.registry import resolve
from tmr2._models.source import Source


def heldout_score(
    model: object,
    corpus: object,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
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


def heldout_of(source: Source, corpus: object, seed: int, run: Run) -> Score:
    if corpus is None or run.documents == "training":
        raise InputError(
            "a held-out score needs a corpus of documents that the model has not seen."
        )
    topics, chunks = source.unseen(corpus, run)
    return complete(topics, chunks, seed, run)


def complete(topics: Topics, chunks: Sequence[Chunk], seed: int, run: Run) -> Score:
    """Scores the hidden half of each document with the Θ of its observed half."""
    infer = MeanField.on(topics)

    def hidden_halves() -> Iterator[Batch]:
        for chunk in run.track(chunks, sum(map(len, chunks)), "documents", len):
            # Unknown tokens are halved, so that their share is that among the scored ones.
            observed, hidden = (
                Chunk(csr_of(half, topics.terms.n_terms), chunk.ids, chunk.unknown_tokens / 2)
                for half in core.split_tokens(chunk.rows, seed, run)
            )
            yield Batch.of(hidden, infer(observed, run), topics, "heldout")

    return residuals_of(gather(hidden_halves(), run), run).score
