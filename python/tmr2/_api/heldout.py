"""Held-out R² and likelihood, by document completion."""

import dataclasses
from collections.abc import Iterable

from tmr2._base import core
from tmr2._base.arguments import random_seed
from tmr2._base.run import Run, WhichDocuments
from tmr2._data.batch import Batch, Topics
from tmr2._data.chunk import Chunk
from tmr2._data.fit import Fit
from tmr2._data.gather import gather
from tmr2._data.rows import csr_of
from tmr2._metrics.likelihood import CheckedLikelihood, LogLikelihood, LogSums
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._models.mean_field import MeanField
from tmr2._models.registry import resolve
from tmr2._models.source import batches, require_unseen


def heldout_score(
    model: object,
    corpus: object,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Score:
    """R² on words that played no part in the prediction, with its standard error.

    Each document of ``corpus``, which the model must not have seen, is split into two random
    halves. Θ is inferred from one, in the same way for every toolkit, and the other is scored.
    Halves are shorter than documents, so compare held-out scores only with each other. A
    repeated word predicts itself here, so choose between models by ``predictive_score``.

    ``seed`` fixes the split. The other arguments are as for ``score``.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    source, seed = resolve(model, options), random_seed(seed)
    require_unseen(corpus, run)
    source.require_one_phi()
    result = residuals_of(completed(batches(source.unseen(), corpus, run), seed, run), run).score
    run.notes.emit()
    return result


def completed(unseen: Iterable[Batch], seed: int, run: Run) -> Fit:
    """The hidden half of each document, with the Θ of its observed half."""
    complete = _Completion(seed)
    return gather((complete(batch, run) for batch in unseen), run)


class HeldoutLikelihood(LogLikelihood):
    needs_row_ids = True  # they seed the split

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._complete = _Completion(seed)

    def sums(self, batch: Batch, run: Run) -> LogSums:
        return super().sums(self._complete(batch, run), run)


class CheckedHeldoutLikelihood(HeldoutLikelihood, CheckedLikelihood):
    """With the warnings of `heldout_score`."""


@dataclasses.dataclass
class _Completion:
    seed: int
    _prepared: tuple[Topics, MeanField] | None = None

    def __call__(self, batch: Batch, run: Run) -> Batch:
        topics, prepared = batch.topics, self._prepared
        if prepared is None or prepared[0] is not topics:
            self._prepared = prepared = topics, MeanField.on(topics)
        # What was left out is halved, so that its share is that beside the scored ones.
        observed, hidden = (
            Chunk(csr_of(half, batch.rows.n_terms), batch.rows.ids, batch.left_out.times(0.5))
            for half in core.split_tokens(batch.rows, self.seed, run)
        )
        return Batch.of(hidden, prepared[1](observed, run), topics, "heldout")
