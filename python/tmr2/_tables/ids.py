"""Find the ids of a table's rows, in its index or among its columns."""

import datetime
import numbers
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._tables.foreign import as_frame, is_frame, is_series
from tmr2._tables.labels import Axis, named

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# These are the usual names for a column of row ids.
ID_NAME = re.compile(
    r"(?:(?:doc|document|topic|row|text|file)?[ ._]?(?:id|name|names|no|index)|doc|document|topic"
    r"|row|x|#|unnamed: 0|\.\.\.1|\w+[ ._]id)",
    re.IGNORECASE,
)
# A column with this many rows and no repeated value is not a term's counts.
TOO_DISTINCT = 20
# A column whose strings average more words than this holds texts, even if it is named "document".
_MOST_WORDS = 3
# In a wide table, only this many columns at each edge are searched for ids.
_MOST_AT_A_SIDE = 16


def index_of(given: Any, known: Axis | None = None) -> Axis | None:
    """Return the row labels of a Series or a table, or None if they are only 0, 1, 2, ..."""
    if is_series(given):
        return named(Axis.of(given.index))
    if isinstance(rows := getattr(given, "rows", None), Axis):  # a `Table`
        return named(rows)
    return named(split_ids(as_frame(given), known)[0]) if is_frame(given) else None


def split_ids(
    frame: "DataFrame", known: Axis | None = None, keep: int | None = None
) -> tuple[Axis | None, "DataFrame"]:
    """Split a table into its row labels and its other columns. Column ``keep`` is never an id.

    A column holds ids if it has the ``known`` ids of another table, or if it has a typical name for
    ids and no repeated value. In a table of two columns, it is enough that only one of them could
    hold ids.
    """
    width = frame.shape[1]
    their_names = [name for name in known.level_names if name] if known else []
    names = [str(name) or "id" for name in frame.columns]  # a file's index column is unnamed
    is_named = [bool(ID_NAME.fullmatch(name)) or name in their_names for name in names]
    # A column without such a name is recognised by its values, and only near an edge of the table.
    n_at_side = _MOST_AT_A_SIDE if known or width == 2 else 0
    places = (at for at in range(width) if is_named[at] or min(at, width - 1 - at) < n_at_side)
    labels = {at: axis for at in places if at != keep and (axis := _as_labels(frame.iloc[:, at]))}
    possible = [at for at, axis in labels.items() if not is_prose(axis) and axis.is_distinct]
    known_sets = [set(level.texts) for level in known.levels if level.is_distinct] if known else []
    ids = [at for at, axis in labels.items() if known_sets and set(axis.texts) in known_sets]
    ids = ids or [at for at in possible if is_named[at]]
    if not ids and width == 2 and keep is None:
        are_numbers = all(kind.kind in "biuf" for kind in frame.dtypes)
        ids = possible if len(frame) >= TOO_DISTINCT or not are_numbers else []
    index = named(Axis.of(frame.index))
    if not ids or len(ids) == width:
        return index, frame
    levels = [*(index.levels if index else ()), *(labels[at] for at in ids)]
    # An unnamed column that only numbers the rows adds nothing to other ids.
    telling = [level for level in levels if level.level_names != (None,) or not level.is_default]
    return Axis.side_by_side(telling or levels), frame.iloc[:, np.delete(np.arange(width), ids)]


def labelled(column: "Series[Any]", labels: Axis | None) -> "Series[Any]":
    return column.set_axis(labels.to_index()) if labels else column


def _as_labels(column: "Series[Any]") -> Axis | None:
    """Return the column as labels if it holds only strings, dates or integers."""

    def is_label(cell: object) -> bool:
        is_whole = isinstance(cell, numbers.Real) and cell % 1 == 0 and not isinstance(cell, bool)
        return is_whole or isinstance(cell, str | datetime.date)

    cells = column.tolist()
    # A numeric column has few distinct values, so a set is faster. Other cells may be unhashable.
    is_labels = cells and all(map(is_label, set(cells) if column.dtype.kind in "iuf" else cells))
    return Axis(tuple(cells), (column.name or None,)) if is_labels else None


def is_prose(labels: Axis, most_words: int = _MOST_WORDS) -> bool:
    sample = labels.values[:: len(labels) // 100 + 1]
    return sum(len(str(text).split()) for text in sample) > most_words * len(sample)
