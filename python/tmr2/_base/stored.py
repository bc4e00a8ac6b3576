"""The pickle format of everything that users may store.

Format 1 is a version and the fields by name. Format 2 takes DataFrames out of the fields, and has
them as plain columns. Format 3 adds fields to `Score` and `Sweep`, whose classes have defaults for
them, and has `Fit._left_out` in place of a number. Format 4 adds fields with defaults to `Fit` and
`Diagnostics`, and the class `RModel`. In format 5 a `Fit` may have `_sparse_theta` and
`_sparse_phi` in place of its dense arrays. Format 6 adds fields with defaults to `Score`, `Sweep`,
`Fit` and `Diagnostics`, and columns to the tables. To change what a class stores, raise the
version, and give a default or migrate the old form.
"""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from tmr2._base.errors import InputError
from tmr2._base.tables import PlainTable, from_plain, is_dataframe, to_plain

FORMAT_VERSION = 6


class State(TypedDict):
    version: int
    fields: dict[str, object]
    tables: NotRequired[dict[str, PlainTable]]


class Versioned:
    """Pickles as a `State`, and cannot be changed once made."""

    def _set(self, **fields: object) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __getstate__(self) -> State:
        return pack(self.__dict__)

    def __setstate__(self, state: State) -> None:
        self._set(**unpack(state))


def pack(fields: Mapping[str, object]) -> State:
    tables = {name: to_plain(value) for name, value in fields.items() if is_dataframe(value)}
    others = {name: value for name, value in fields.items() if name not in tables}
    return {"version": FORMAT_VERSION, "fields": others, "tables": tables}


def unpack(state: State) -> dict[str, object]:
    if state["version"] > FORMAT_VERSION:
        raise InputError(
            f"a later tmr2 saved this, in format {state['version']}. Upgrade tmr2 to open it."
        )
    tables = {name: from_plain(plain) for name, plain in state.get("tables", {}).items()}
    return {**state["fields"], **tables}
