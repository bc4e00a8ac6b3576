"""The general R², for any observed and predicted values."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._tables.arrays import (
    Csr,
    Floats,
    Numbers,
    as_counts,
    as_numbers,
    check_structure,
    is_sparse_table,
)
from tmr2._tables.foreign import is_series
from tmr2._tables.ids import index_of
from tmr2._tables.pairing import Side, order_of
from tmr2._tables.table import Table, as_table

_BLOCK_VALUES = 1 << 20


def r2(observed: object, predicted: object) -> float:
    """Compute R² for any vectors or matrices, including those with negative values.

    The rows of a matrix are treated as points with Euclidean distances. The result equals
    scikit-learn's ``r2_score`` with ``multioutput="variance_weighted"``. Tables and Series are
    aligned by their labels.

    Parameters
    ----------
    observed : array-like or sparse matrix of shape (n,) or (n, m)
        The true values.
    predicted : array-like or sparse matrix of the same shape
        The predicted values.

    Returns
    -------
    float
        R². It is NaN, with a warning, if all observations are equal.

    Examples
    --------
    >>> import tmr2
    >>> tmr2.r2([1, 2, 3], [1, 2, 4])
    0.5
    """
    notes = Notes()
    ours, theirs = _as_table(observed, "observed"), _as_table(predicted, "predicted")
    truth, guess = ours.values, theirs.values
    if truth.shape != guess.shape or 0 in truth.shape:
        raise InputError(
            f"observed {truth.shape} and predicted {guess.shape} must have the same shape, and "
            "must not be empty."
        )
    rows, columns = (
        order_of(
            Side(f"the {part} of observed", getattr(ours, part), ours.is_array),
            Side(f"the {part} of predicted", getattr(theirs, part), theirs.is_array),
            notes,
        )
        for part in ("rows", "columns")
    )
    guess = guess[rows][:, columns]

    # Dividing by a power of two is exact, and keeps the squares from overflowing or vanishing.
    _largest(guess, "predicted")
    exponent = -math.frexp(_largest(truth, "observed"))[1]
    # Subtracting the first point keeps the mean accurate when the data are far from zero.
    origin = next(_blocks(truth, exponent))[0]
    mean = sum((block - origin).sum(axis=0) for block in _blocks(truth, exponent)) / truth.shape[0]
    ss_total = ss_resid = 0.0
    with np.errstate(over="ignore"):
        for y, fitted in zip(_blocks(truth, exponent), _blocks(guess, exponent), strict=True):
            ss_total += float(np.square(y - origin - mean).sum())
            ss_resid += float(np.square(y - fitted).sum())
    if ss_total == 0:
        notes.add("undefined-r2", rows="values")
    notes.emit()
    return 1 - ss_resid / ss_total if ss_total else math.nan


def _as_table(value: object, name: str) -> Table[Any]:
    if is_series(value):
        return Table(_as_points(value, name), index_of(value))
    return as_table(value, name, _as_points)


def _as_points(value: object, name: str) -> Any:
    if sparse.issparse(value) or is_sparse_table(value):
        return check_structure(as_counts(value, name), name)
    array = as_numbers(value, name)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must be a vector or a matrix, but has the shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def _blocks(points: Numbers | Csr, exponent: int = 0) -> Iterator[Floats]:
    """Yield dense blocks of rows, multiplied by 2 ** ``exponent``."""
    step = max(1, _BLOCK_VALUES // points.shape[1])
    for start in range(0, points.shape[0], step):
        block = points[start : start + step].astype(np.float64)
        yield np.ldexp(block if isinstance(block, np.ndarray) else block.toarray(), exponent)


def _largest(points: Numbers | Csr, name: str) -> float:
    largest, first_row = 0.0, 0
    for block in _blocks(points):
        if not np.isfinite(block).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            raise InputError(
                f"{name}, row {first_row + row}: holds {block[row, column]}, but values must be "
                "finite. Drop or fill in that row."
            )
        largest, first_row = max(largest, float(np.abs(block).max())), first_row + len(block)
    return largest
