"""A corpus held in memory as batches, which unlike a `Fit` may each have their own Φ."""

import dataclasses
from collections.abc import Iterable
from typing import Self

from scipy import sparse

from tmr2._base.errors import no_documents
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, as_weights
from tmr2._data.batch import Batch
from tmr2._data.rows import Rows, in_corpus_order


@dataclasses.dataclass(frozen=True)
class Gathered:
    batches: list[Batch]
    counts: Csr  # tidy, in the order of the corpus

    @classmethod
    def of(cls, batches: Iterable[Batch], run: Run) -> Self:
        """Copies, since a source may reuse its arrays for the next batch."""
        kept, parts = [], []
        for batch in batches:
            parts.append(batch.rows.tidy(run))
            rows = Rows.of(parts[-1], batch.rows.name, batch.rows.ids)
            theta = None if batch.theta is None else as_weights(batch.theta, "theta").copy()
            kept.append(dataclasses.replace(batch, rows=rows, theta=theta))
        if not kept:
            raise no_documents()
        order = in_corpus_order(batch.rows.ids for batch in kept)
        return cls(kept, sparse.vstack(parts, format="csr")[order])
