"""What the readers hand to users."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._tables.arrays import Csr, Matrix
from tmr2._tables.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame

# Small tables gain nothing from sparse columns, with which pandas does less.
_LEAST_SPARSE_CELLS = 1 << 16


def for_users(table: Table[Any], is_sparse: bool = False) -> "Matrix | DataFrame":
    """The values, as a DataFrame if they have labels."""
    values, n_cells = table.values, table.values.shape[0] * table.values.shape[1]
    if table.rows is None and table.columns is None:
        matrix: Matrix = values
        return matrix
    import pandas as pd

    # The name above the labels is left out, so that a table is the same with and without it.
    rows = table.rows.to_index() if table.rows else None
    rows = rows if rows is None or rows.nlevels > 1 else rows.rename(None)
    columns = table.columns.to_index() if table.columns else None
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, rows, columns, copy=False)
    if is_sparse or n_cells >= max(3 * values.nnz, _LEAST_SPARSE_CELLS):
        return _sparse_frame(values, rows, columns)
    return pd.DataFrame(values.astype(np.float64).toarray(), rows, columns, copy=False)


def _sparse_frame(counts: Csr, rows: Any, columns: Any) -> "DataFrame":
    import pandas as pd

    # As integers, the entries that are not stored read as 0. As floats, pandas makes them NaN.
    is_whole = bool(((counts.data % 1 == 0) & (abs(counts.data) <= 2**53)).all())
    values = counts.astype(np.int64) if is_whole else counts
    frame: DataFrame = pd.DataFrame.sparse.from_spmatrix(values, rows, columns)  # type: ignore[attr-defined]
    return frame if is_whole else frame.fillna(0.0)
