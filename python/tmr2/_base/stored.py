"""The pickle format of everything that users may store.

A pickle refers to classes and functions only by their public paths. It holds a `State`: a version,
the fields by name, and DataFrames as plain columns, because pandas does not promise to read its old
pickles. Formats 1, 5 and 6 were released. To change what a class stores after a release, raise the
version. Then give the new field a default, or convert the old form in the class's `_migrate`.
"""

import sys
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NotRequired, Self, TypeAlias, TypedDict

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.public import Public

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

FORMAT_VERSION = 7
_RELEASED_VERSIONS = 1, 5, 6

# A column is its name, its values, and its dtype if the values do not imply it.
_Column: TypeAlias = tuple[Hashable, Any, str | None]

# These pandas extension dtypes occur in results. A column that a user added with another extension
# dtype is pickled unchanged.
_LISTED_DTYPES = ("str", "string", "Int64")


class PlainTable(TypedDict):
    index: list[_Column]
    columns: list[_Column]
    attrs: dict[Hashable, object]


class State(TypedDict):
    version: int
    fields: dict[str, object]
    tables: NotRequired[dict[str, PlainTable]]


class Versioned(metaclass=Public):
    """An immutable object that is pickled as a `State`."""

    def _set(self, **fields: object) -> None:
        self.__dict__.update(fields)

    def _replaced(self, **fields: object) -> Self:
        """Return a copy with these fields replaced. The other fields are shared."""
        twin = type(self).__new__(type(self))
        twin._set(**self.__dict__ | fields)
        return twin

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __getstate__(self) -> State:
        return pack(self.__dict__)

    def __setstate__(self, state: State) -> None:
        fields = unpack(state)
        self._migrate(fields, state["version"])
        self._set(**fields)

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        """Convert the fields of an earlier format, where a default value is not enough.

        A release may have saved an older object again under its own version, so check which fields
        are present and do not rely on the version.
        """


def pack(fields: Mapping[str, object]) -> State:
    frame_class = getattr(sys.modules.get("pandas"), "DataFrame", ())  # pandas is slow to import
    tables = {
        name: to_plain(value) for name, value in fields.items() if isinstance(value, frame_class)
    }
    others = {name: value for name, value in fields.items() if name not in tables}
    return {"version": FORMAT_VERSION, "fields": others, "tables": tables}


def unpack(state: State) -> dict[str, object]:
    if state["version"] > FORMAT_VERSION:
        raise InputError(
            f"this was saved by a later version of tmr2, in format {state['version']}. Upgrade "
            "tmr2 to open it."
        )
    if state["version"] not in (*_RELEASED_VERSIONS, FORMAT_VERSION):
        raise InputError(
            f"no release of tmr2 wrote format {state['version']}. Compute this result again."
        )
    tables = {name: from_plain(plain) for name, plain in state.get("tables", {}).items()}
    return {**state["fields"], **tables}


def to_plain(table: "DataFrame") -> PlainTable:
    levels = map(table.index.get_level_values, range(table.index.nlevels))
    return {
        "index": list(map(_plain_column, levels)),
        "columns": [_plain_column(column) for _, column in table.items()],
        "attrs": dict(table.attrs),
    }


def from_plain(plain: PlainTable) -> "DataFrame":
    import pandas as pd

    def series(name: Hashable, values: Any, dtype: Any) -> "Series":
        if str(dtype).startswith("period["):
            values = pd.arrays.PeriodArray(values, dtype)
        return pd.Series(values, name=name, dtype=dtype)

    levels, columns = ([series(*column) for column in plain[part]] for part in ("index", "columns"))
    # Given a Series, older versions of pandas convert a level such as [0.5, 100] to floats.
    indexes = [pd.Index(level, dtype=level.dtype, tupleize_cols=False) for level in levels]
    index = pd.MultiIndex.from_arrays(indexes) if levels[1:] else pd.Index(levels[0])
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
    if dtype.startswith("period["):
        return column.name, column.array.asi8, dtype
    if isinstance(column.dtype, np.dtype):
        return column.name, column.to_numpy(), dtype
    return column.name, column.array, None
