"""Gives a model the counts weighted as in training, and refuses weights in place of counts."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.left_out import LeftOut
from tmr2._corpus.weighting import Weighting
from tmr2._models.evidence import HOW_TO_UNDO, Reread, WeightingEvidence, WeightingInquiry
from tmr2._models.parts import LeakCheck
from tmr2._tables.arrays import Matrix
from tmr2._tables.shares import with_data

_NOT_LINEAR = (
    "The model was fitted to binary, logarithmic or truncated counts but is scored on raw counts, "
    "like every other, so it underpredicts repeated words."
)


@dataclasses.dataclass(frozen=True)
class WeightingPolicy:
    """For a model that was trained outside a pipeline, the evidence tells what it was given."""

    given: Weighting | None = None
    evidence: WeightingEvidence | None = None
    takes_as_given: bool = False  # by tfidf=False
    takes_fractions: bool = False  # with a warning, since nothing tells what arrays were fitted to

    def checked(
        self,
        chunks: Iterator[Chunk],
        reread: Reread | None,
        leak_check: LeakCheck | None,
        phi: Callable[[], Matrix],
        run: Run,
    ) -> Iterator[Chunk]:
        """The chunks with their weighting. ``reread`` is for a corpus in memory."""
        if (first := next(chunks, None)) is None:
            return
        self._require_whole(first, run)
        ahead, weighting = [first], first.weighting or self.given
        if self.evidence and not self.takes_as_given:
            ahead += itertools.islice(chunks, 1)
            reread = reread if ahead[1:] else ahead.__iter__
            weighting = WeightingInquiry(self.evidence, first, reread, leak_check, phi, run).settle(
                weighting
            )
        if weighting and not weighting.is_linear:
            run.notes.add(_NOT_LINEAR)
        for chunk in itertools.chain(ahead, chunks):
            if chunk is not first:
                self._require_whole(chunk, run)
            yield _weighted_by(chunk, weighting) if weighting else chunk

    def _require_whole(self, chunk: Chunk, run: Run) -> None:
        if self.takes_fractions and not self.takes_as_given:
            return
        values = chunk.counts.data
        if values.dtype.kind != "f" or (is_whole := values == np.floor(values)).all():
            return
        if not self.takes_as_given:
            row = np.searchsorted(chunk.counts.indptr, at := is_whole.argmin(), "right") - 1
            raise InputError(
                f"corpus, row {chunk.ids[row]}: {values[at]:.3g} is no whole count. Topic models "
                f"predict counts, and not weights such as TF-IDF. {HOW_TO_UNDO}"
            )
        run.notes.add("The counts are not whole numbers, and were scored as given.", "fractions")


def _weighted_by(chunk: Chunk, weighting: Weighting) -> Chunk:
    """A term with no weight never reached the model. Without its frequency, it is left out."""
    counts, left_out = chunk.counts, chunk.left_out
    if weighting.frequencies is None and not weighting.weights.all():
        counts = with_data(counts, counts.data * (weighting.weights[counts.indices] > 0)).copy()
        counts.eliminate_zeros()
        left_out += LeftOut(removed=float(chunk.counts.sum() - counts.sum()))
    return dataclasses.replace(chunk, counts=counts, left_out=left_out, weighting=weighting)
