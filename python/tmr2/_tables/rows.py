"""Rows of counts, as the core takes and returns them."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, borrow

# Where documents stand in their corpus, from 0.
RowIds: TypeAlias = range | list[int]
Positions: TypeAlias = NDArray[np.intp]
CsrArrays: TypeAlias = tuple[NDArray[np.number], NDArray[np.integer], NDArray[np.integer]]


class Rows(NamedTuple):
    """Rows of a CSR matrix, not yet checked. Errors call them by ``name`` and ``ids``."""

    data: NDArray[np.number]
    indices: NDArray[np.integer]
    indptr: NDArray[np.integer]
    n_terms: int
    name: str
    ids: RowIds

    @classmethod
    def of(cls, counts: Csr, name: str = "counts", ids: RowIds | None = None) -> "Rows":
        return cls(
            borrow(counts.data, np.float64, np.float32, np.int64, np.int32),
            borrow(counts.indices, np.int64, np.int32),
            borrow(counts.indptr, np.int64, np.int32),
            counts.shape[1],
            name,
            range(len(counts.indptr) - 1) if ids is None else ids,
        )

    @property
    def n_documents(self) -> int:
        return len(self.indptr) - 1

    def cut(self, max_documents: int, max_entries: int) -> Iterator[tuple[slice, "Rows"]]:
        """Runs of rows that share this memory; a single row may exceed ``max_entries``."""
        start = 0
        while start < self.n_documents:
            indptr = self.indptr[start : start + max_documents + 1]
            limit = int(indptr[0]) + max_entries
            if int(indptr[-1]) > limit:
                indptr = indptr[: max(2, int(np.searchsorted(indptr, limit, side="right")))]
            span = slice(start, start + len(indptr) - 1)
            yield span, self._replace(indptr=indptr, ids=self.ids[span])
            start = span.stop

    def tidy(self, run: Run) -> Csr:
        """A checked copy with sorted, distinct entries, on which SciPy's routines are safe."""
        return csr_of(core.tidy(self, run), self.n_terms)


def ids_from(first_row: int, n_rows: int) -> range:
    return range(first_row, first_row + n_rows)


def csr_of(arrays: CsrArrays, n_terms: int) -> Csr:
    """Wraps the data, indices and indptr that the core returns."""
    data, indices, indptr = arrays
    if len(data) < 2**31:
        indptr = indptr.astype(np.int32)  # or SciPy would widen the indices to match
    return sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, n_terms))
