"""Pairs a user's value for each document, such as its group, with the documents of a result."""

import dataclasses
import reprlib
from collections.abc import Callable, Mapping, Set
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._data.axis import Axis
from tmr2._data.foreign import is_frame, is_series, plain
from tmr2._data.labels import positions

if TYPE_CHECKING:
    from pandas import Index, Series

# By how many standard errors values suit the documents at these positions better than by chance.
Evidence: TypeAlias = Callable[["Paired"], float]
_BEYOND_CHANCE = 5


class Paired(NamedTuple):
    rows: NDArray[np.intp]
    values: "Series[Any]"  # one for each of the rows


@dataclasses.dataclass(frozen=True)
class Documents:
    """All that were given, and which of them were scored. Values may cover either."""

    index: "Index"
    is_scored: NDArray[np.bool_]
    has_own_index: bool  # rather than their positions in a list or matrix

    def pair(self, given: Any, name: str, evidence: Evidence, notes: Notes) -> Paired:
        """A Series by its index, and anything else by position."""
        values = as_series(given, name)
        for rows in (np.arange(len(self.index)), np.flatnonzero(self.is_scored)):
            if not is_series(given):
                if len(values) == len(rows):
                    return Paired(rows, values)
            elif (order := self._order(values.index, self.index[rows])) is not None:
                paired = Paired(rows, values.iloc[order])
                is_in_doubt = not self.has_own_index and (np.diff(order) < 0).any()
                if (
                    is_in_doubt
                    and evidence(Paired(rows, values)) > evidence(paired) + _BEYOND_CHANCE
                ):
                    notes.warn(
                        f"{name} was aligned by its index, but suits the documents far better in "
                        "its present order. If the corpus was in that order, pass "
                        f"{name}.to_numpy()."
                    )
                return paired
        raise self._mismatch(values, name, is_series(given))

    def _order(self, given: "Index", wanted: "Index") -> NDArray[np.intp] | None:
        if given.equals(wanted):
            return np.arange(len(wanted))
        # Positions in a list mean nothing in the index of a longer table.
        if not given.is_unique or not (self.has_own_index or len(given) == len(wanted)):
            return None
        order = positions(*(Axis(tuple(index.tolist())).texts for index in (wanted, given)))
        return order if order.min() >= 0 else None

    def _mismatch(self, values: "Series[Any]", name: str, is_by_index: bool) -> InputError:
        size = f"{len(self.index):,} documents"
        if not self.is_scored.all():
            size += f", or the {self.is_scored.sum():,} that are not empty"
        if is_by_index and (self.has_own_index or len(values) == len(self.index)):
            given, wanted = (
                reprlib.repr(index[:9].tolist()) for index in (values.index, self.index)
            )
            return InputError(
                f"the index of {name}, {given}, does not name each of the {size} once; theirs is "
                f"{wanted}. Give both one index, or pass {name}.to_numpy() to pair by position."
            )
        return InputError(
            f"{name} has {len(values):,} values, but needs one for each of the {size}. If the "
            "toolkit dropped empty documents, give diagnose the corpus as well."
        )


def as_series(given: Any, name: str) -> "Series[Any]":
    import pandas as pd

    values = plain(given, name)
    is_listed = np.iterable(values) and not isinstance(values, str | bytes | Mapping | Set)
    if (
        not is_listed
        or is_frame(values)
        or (np.ndim(values) if hasattr(values, "ndim") else 1) != 1
    ):
        raise InputError(
            f"{name} must be a Series, or list a value for each document, not be "
            f"{reprlib.repr(given)}."
        )
    if hasattr(values, "dtype") and not isinstance(values, pd.MultiIndex):
        return pd.Series(values)  # which keeps the order of categories
    return pd.Series(list(values), dtype=object)
