"""A part of a corpus, counted with a model's vocabulary."""

import dataclasses
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.weighting import Weighting
from tmr2._tables.arrays import Csr
from tmr2._tables.labels import Axis
from tmr2._tables.per_document import PerDocument
from tmr2._tables.rows import RowIds, Rows, ids_from

Text: TypeAlias = str | bytes | list[str]


@dataclasses.dataclass(frozen=True)
class Chunk:
    """Consecutive documents of a corpus, few enough to hold in memory."""

    counts: Csr  # "tidy": checked, sorted, and without duplicate or zero entries
    ids: RowIds
    left_out: LeftOut = NOTHING
    texts: Sequence[Text] | None = None  # if the documents came as strings or tokens
    labels: Axis | None = None
    # A per-document option, such as embeddings, for the whole corpus.
    option: PerDocument | None = None
    weighting: Weighting | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def rows(self) -> Rows:
        return Rows.of(self.counts, "corpus", self.ids)

    @property
    def has_words(self) -> NDArray[np.bool_]:
        return np.asarray(np.diff(self.counts.indptr) > 0)

    @property
    def weighted(self) -> "Chunk":
        """This chunk with the counts that the model takes as input, such as TF-IDF weights."""
        if self.weighting is None:
            return self
        return dataclasses.replace(self, counts=self.weighting.apply(self.counts), weighting=None)

    @classmethod
    def join(cls, chunks: Sequence["Chunk"]) -> "Chunk":
        """Join consecutive chunks into one chunk."""
        if len(chunks) == 1:
            return chunks[0]
        return cls(
            sparse.vstack([chunk.counts for chunk in chunks], format="csr"),
            ids_from(chunks[0].ids[0], sum(map(len, chunks))),
            sum((chunk.left_out for chunk in chunks), NOTHING),
            [text for chunk in chunks for text in chunk.texts or ()] or None,
            chunks[0].labels and Axis.joined(chunk.labels for chunk in chunks if chunk.labels),
            chunks[0].option,
            chunks[0].weighting,
        )


def same_counts(first: Csr, second: Csr) -> bool:
    """Return whether two tidy count matrices are equal."""
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(first, part), getattr(second, part)) for part in parts)
