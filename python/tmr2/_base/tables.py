"""DataFrames as plain columns, since pandas does not promise that its pickles outlive it."""

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

# The name, the values, and the dtype where the values do not tell it.
_Column: TypeAlias = tuple[Hashable, Any, str | None]
# pandas's own dtypes that results have. A column of another, which a user added, is kept as it is.
_LISTED_DTYPES = ("str", "string", "Int64")


class PlainTable(TypedDict):
    index: list[_Column]
    columns: list[_Column]
    attrs: dict[Hashable, object]


def is_dataframe(value: object) -> TypeGuard["DataFrame"]:
    """Whether this is a DataFrame, without importing pandas."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def to_plain(table: "DataFrame") -> PlainTable:
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    return {
        "index": list(map(_plain_column, levels)),
        "columns": [_plain_column(column) for _, column in table.items()],
        "attrs": dict(table.attrs),
    }


def from_plain(plain: PlainTable) -> "DataFrame":
    import pandas as pd

    levels, columns = (
        [pd.Series(values, name=name, dtype=dtype) for name, values, dtype in part]
        for part in (plain["index"], plain["columns"])
    )
    index = pd.MultiIndex.from_arrays(levels) if levels[1:] else pd.Index(levels[0])
    table = pd.DataFrame({at: column.set_axis(index) for at, column in enumerate(columns)}, index)
    table.columns = pd.Index([column.name for column in columns])
    table.attrs.update(plain["attrs"])
    return table


def _plain_column(column: "Series | Index") -> _Column:
    dtype = str(column.dtype)
    if dtype in _LISTED_DTYPES:
        return (
            column.name,
            [
                None if is_gap else value
                for value, is_gap in zip(column.tolist(), column.isna(), strict=True)
            ],
            dtype,
        )
    if isinstance(column.dtype, np.dtype):
        return column.name, column.to_numpy(), dtype
    return column.name, column.array, None
