"""Check users' matrices, and convert them to the layouts that the core reads without copying.

SciPy's compiled routines do not check indices, and a bad index crashes the process. So every sparse
format is checked before it is converted. CSR needs no conversion, and the core checks it while
reading.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._tables.foreign import is_dataframe

Floats: TypeAlias = NDArray[np.floating]
Csr: TypeAlias = sparse.csr_array
Matrix: TypeAlias = Floats | Csr
Numbers: TypeAlias = NDArray[np.number]
Weights = TypeVar("Weights", Floats, Csr, Matrix)
Number = TypeVar("Number", bound=np.number)

Rebuilt = TypeVar("Rebuilt")


class SparseRows(NamedTuple):
    """A sparse Θ or Φ, in the layout that the core reads."""

    offsets: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: NDArray[np.float64]
    n_columns: int


def is_sparse_table(value: object) -> bool:
    return is_dataframe(value) and value.shape[1] > 0 and hasattr(value, "sparse")


def as_numbers(value: Any, name: str) -> Numbers:
    """Convert to a NumPy array of real numbers. Masked or missing values become NaN."""
    try:
        if is_dataframe(value):
            value = value.to_numpy()
        array = np.asarray(value)
        if array.dtype.kind == "O" and not any(isinstance(x, str | bytes) for x in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a regular array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold real numbers, not {array.dtype} values. Labels belong in a "
            "DataFrame's index and columns."
        )
    return np.where(value.mask, np.nan, array) if np.ma.is_masked(value) else array


def as_matrix(value: object, name: str) -> Floats:
    """Convert to a dense matrix of 32- or 64-bit floats."""
    if sparse.issparse(value) or is_sparse_table(value):
        value = to_dense(as_counts(value, name), name)
    array = as_numbers(value, name)
    _require_matrix(array, name)
    is_usable = array.dtype in (np.float32, np.float64) and array.flags.aligned
    return np.asarray(array if is_usable else array.astype(np.float64))


def as_weights(value: object, name: str) -> Matrix:
    """Convert Θ or Φ to a matrix.

    A sparse input is checked and copied. It stays sparse unless it has too many entries.
    """
    if not (sparse.issparse(value) or is_sparse_table(value)):
        return as_matrix(value, name)
    matrix = as_counts(value, name)
    if _is_crowded(matrix):
        return to_dense(matrix, name)
    return _in_order(check_structure(matrix, name).copy())


def for_core(matrix: Matrix | None, name: str) -> Floats | SparseRows:
    """Convert Θ or Φ to the core's layout. A user's matrix must go through `as_weights` first."""
    if not isinstance(matrix, Csr) or _is_crowded(matrix):
        return as_matrix(matrix, name)
    return as_sparse_rows(matrix)


def as_sparse_rows(matrix: Csr) -> SparseRows:
    tidy = _in_order(matrix)
    offsets, columns = tidy.indptr.astype(np.uintp), tidy.indices.astype(np.uint32)
    return SparseRows(offsets, columns, borrow(tidy.data, np.float64), tidy.shape[1])


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Stack matrices vertically. The result is sparse if any of them is sparse."""
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part, Csr) for part in parts):
        return sparse.vstack(list(map(Csr, parts)), format="csr")
    return np.concatenate(list(map(np.asarray, parts)))


def _is_crowded(matrix: Csr) -> bool:
    return bool(3 * matrix.nnz >= matrix.shape[0] * matrix.shape[1])


def _in_order(matrix: Csr) -> Csr:
    """Return the matrix with sorted column indices and no duplicate entries.

    SciPy sorts in place, and matrices may share their indices, so the matrix is copied first.
    """
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_counts(value: Any, name: str) -> Csr:
    """Convert to a CSR array. Its entries are checked later, by the kernel that reads them."""
    if is_sparse_table(value):
        # Entries that are not stored count as zero, even if the fill value is pandas's default of
        # NaN.
        if all(
            not dtype.fill_value or dtype.fill_value != dtype.fill_value for dtype in value.dtypes
        ):
            return _stack_sparse_columns(value, name)
        value = value.sparse.to_dense()
    if sparse.issparse(value):
        _require_matrix(value, name)
        return to_csr(value, name)
    array = as_numbers(value, name)
    _require_matrix(array, name)
    rows, columns = np.nonzero(array)
    indptr = np.searchsorted(rows, np.arange(len(array) + 1))
    data = borrow(array[rows, columns], np.float64, np.float32, np.int64, np.int32)
    return sparse.csr_array((data, columns, indptr), shape=array.shape)


def _stack_sparse_columns(table: Any, name: str) -> Csr:
    columns = [column.array for _, column in table.items()]
    data = as_numbers(np.concatenate([column.sp_values for column in columns]), name)
    rows = np.concatenate([column.sp_index.indices for column in columns])
    indptr = np.cumsum([0] + [column.npoints for column in columns])
    return to_csr(sparse.csc_array((data, rows, indptr), shape=table.shape), name)


def _require_matrix(value: Any, name: str) -> None:
    if value.ndim != 2:
        raise InputError(f"{name} must be a matrix, but has the shape {value.shape}.")


def borrow(array: Numbers, fallback: type[Number], *others: type[Number]) -> NDArray[Number]:
    """Return the array itself if the core can read it as one of these types, or else a copy."""
    dtype = array.dtype if array.dtype in (fallback, *others) else fallback
    return np.require(array, dtype, ["C", "A"])


def to_csr(matrix: Any, name: str) -> sparse.csr_array:
    """Convert any two-dimensional sparse matrix to a ``csr_array``. A CSR input is not copied."""
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {matrix.dtype} values.")
    require_memory(8.0 * sum(matrix.shape), f"{name}, with the shape {matrix.shape},")
    try:
        if matrix.format == "csr":
            return _rebuilt(matrix, sparse.csr_array)
        entries = _checked_entries(matrix)
        # The conversion adds up duplicate entries, which could overflow a narrow type.
        data = entries.data.astype(np.float64 if entries.dtype.kind in "fu" else np.int64)
        _require_integers(entries.row, entries.col)
        return sparse.coo_array((data, (entries.row, entries.col)), shape=matrix.shape).tocsr()
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise _malformed(name, error) from error


def check_structure(matrix: sparse.csr_array, name: str) -> sparse.csr_array:
    """Check the result of `to_csr` and copy its data as floats, so that SciPy can use it safely."""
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
    """Make a new matrix from the same arrays, so that SciPy's constructor checks their lengths."""
    _require_integers(matrix.indices, matrix.indptr)
    return constructor((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _check_compressed(matrix: Any) -> None:
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("indptr must not decrease")
    matrix.check_format(full_check=True)


def _require_integers(*arrays: object) -> None:
    if any(np.asarray(array).dtype.kind not in "iu" for array in arrays):
        raise ValueError("its indices are not integers")


def _malformed(name: str, error: Exception) -> InputError:
    return InputError(f"{name} is a malformed sparse matrix: {error}. Rebuild it from its entries.")
