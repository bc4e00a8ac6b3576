"""Safe conversions of sparse matrices.

SciPy's compiled routines trust their indices, and a bad one ends the process. So every format is
checked before it is converted. CSR needs no conversion, and the core checks it as it reads.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError

Rebuilt = TypeVar("Rebuilt")


def to_csr(matrix: Any, name: str) -> sparse.csr_array:
    """A ``csr_array`` of any two-dimensional sparse matrix; shares the memory of a CSR one."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {matrix.dtype} values.")
    require_memory(8.0 * sum(matrix.shape), f"{name}, with the shape {matrix.shape},")
    try:
        if matrix.format == "csr":
            return _rebuilt(matrix, sparse.csr_array)
        entries = _checked_entries(matrix)
        # Repeated entries are added up on the way, which would overflow a narrow type.
        data = entries.data.astype(np.float64 if entries.dtype.kind in "fu" else np.int64)
        _require_integers(entries.row, entries.col)
        return sparse.coo_array((data, (entries.row, entries.col)), shape=matrix.shape).tocsr()
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise _malformed(name, error) from error


def check_structure(matrix: sparse.csr_array, name: str) -> sparse.csr_array:
    """Makes what `to_csr` returned safe for SciPy: checked, in floats, on data of its own."""
    try:
        _check_compressed(matrix)
    except ValueError as error:
        raise _malformed(name, error) from error
    arrays = (matrix.data.astype(np.float64), matrix.indices, matrix.indptr)
    return sparse.csr_array(arrays, shape=matrix.shape)


def to_dense(matrix: sparse.csr_array, name: str) -> NDArray[np.float64]:
    require_memory(8.0 * matrix.shape[0] * matrix.shape[1], f"{name} as a dense matrix")
    return check_structure(matrix, name).toarray()


def _checked_entries(matrix: Any) -> sparse.coo_array:
    if matrix.format in ("csc", "bsr"):
        matrix = _rebuilt(matrix, sparse.csc_array if matrix.format == "csc" else sparse.bsr_array)
        _check_compressed(matrix)
    elif matrix.format == "dia":
        matrix = sparse.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
    elif matrix.format == "lil":
        lengths = [len(row) for row in matrix.rows]
        if len(lengths) != matrix.shape[0] or lengths != [len(row) for row in matrix.data]:
            raise ValueError("its rows and data differ in length")
    entries: sparse.coo_array = matrix.tocoo()
    return entries


def _rebuilt(matrix: Any, constructor: Callable[..., Rebuilt]) -> Rebuilt:
    """A new object on the same arrays: the constructor checks their lengths."""
    _require_integers(matrix.indices, matrix.indptr)
    return constructor((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _check_compressed(matrix: Any) -> None:
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("indptr must not fall")
    matrix.check_format(full_check=True)


def _require_integers(*arrays: object) -> None:
    if any(np.asarray(array).dtype.kind not in "iu" for array in arrays):
        raise ValueError("its indices are not integers")


def _malformed(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is a malformed sparse matrix: {error}. Rebuild it from its entries.")
