"""Document completion: Θ is inferred from half of each document, and the other half is scored."""

import dataclasses
from collections.abc import Iterable

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch, Topics, WholeBatch, gather
from tmr2._metrics.likelihood import CheckedLikelihood, LogLikelihood, LogSums
from tmr2._models.inference import MeanField
from tmr2._tables.rows import csr_of


def completed(unseen: Iterable[Batch], seed: int, run: Run) -> WholeBatch:
    """Return the held-out half of each document, with the Θ inferred from its other half."""
    complete = _Completion(seed)
    return gather((complete(batch, run) for batch in unseen), run)


class HeldoutLikelihood(LogLikelihood):
    """The likelihood of the held-out halves of unseen documents."""

    needs_row_ids = True  # they seed the split

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._complete = _Completion(seed)

    def sums(self, batch: Batch, run: Run) -> LogSums:
        return super().sums(self._complete(batch, run), run)


class CheckedHeldoutLikelihood(HeldoutLikelihood, CheckedLikelihood):
    """The held-out likelihood, with the warnings of `heldout_score`."""


@dataclasses.dataclass
class _Completion:
    seed: int
    _prepared: tuple[Topics, MeanField] | None = None

    def __call__(self, batch: Batch, run: Run) -> Batch:
        topics, prepared = batch.topics, self._prepared
        if prepared is None or prepared[0] is not topics:
            self._prepared = prepared = topics, MeanField.on(topics)
        # Halve the ignored tokens too, so that their share of the scored half stays correct.
        observed, hidden = (
            Chunk(csr_of(half, batch.rows.n_terms), batch.rows.ids, batch.left_out.times(0.5))
            for half in core.split_tokens(batch.rows, self.seed, run)
        )
        return Batch.of(hidden, prepared[1](observed, run), topics, "heldout")
