"""Rows of counts, in the layout that the core reads and returns."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, borrow

# The zero-based positions of documents in their corpus.
RowIds: TypeAlias = range | list[int]
Positions: TypeAlias = NDArray[np.intp]
CsrArrays: TypeAlias = tuple[NDArray[np.number], NDArray[np.integer], NDArray[np.integer]]


class Rows(NamedTuple):
    """Unchecked rows of a CSR matrix. Error messages identify them by ``name`` and ``ids``."""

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
        """Yield consecutive slices without copying. A single row may exceed ``max_entries``."""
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
        """Return a checked copy with sorted, distinct entries, which SciPy can use safely."""
        return csr_of(core.tidy(self, run), self.n_terms)


def ids_from(first_row: int, n_rows: int) -> range:
    return range(first_row, first_row + n_rows)


def csr_of(arrays: CsrArrays, n_terms: int) -> Csr:
    """Wrap the data, indices and indptr that the core returns in a CSR array."""
    data, indices, indptr = arrays
    if len(data) < 2**31:
        indptr = indptr.astype(np.int32)  # otherwise SciPy widens the indices to match
    return sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, n_terms))
