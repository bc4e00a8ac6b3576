"""Finds the ids of a table's rows, wherever they stand: in its index, or among its columns."""

import datetime
import numbers
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._tables.foreign import as_frame, is_frame, is_series
from tmr2._tables.labels import Axis, named

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# Names that people give a column of row labels.
ID_NAME = re.compile(
    r"(?:(?:doc|document|topic|row|text|file)?[ ._]?(?:id|name|names|no|index)|doc|document|topic"
    r"|row|x|#|unnamed: 0|\.\.\.1|\w+[ ._]id)",
    re.IGNORECASE,
)
# No term has another count in each of this many documents.
TOO_DISTINCT = 20
# A column whose strings have more words on average holds texts, even if it is named "document".
_MOST_WORDS = 3
# Of the columns of a wide table, only so many at each side are searched for ids.
_MOST_AT_A_SIDE = 16


def index_of(given: Any, known: Axis | None = None) -> Axis | None:
    """The labels of a Series or of a table's rows, unless they are only 0, 1, 2, ..."""
    if is_series(given):
        return named(Axis.of(given.index))
    if isinstance(rows := getattr(given, "rows", None), Axis):  # a `Table`
        return named(rows)
    return named(split_ids(as_frame(given), known)[0]) if is_frame(given) else None


def split_ids(
    frame: "DataFrame", known: Axis | None = None, keep: int | None = None
) -> tuple[Axis | None, "DataFrame"]:
    """The labels of a table's rows, and its other columns, which include the one at ``keep``.

    A column holds ids if it has the ``known`` ones of another table, or is named like ids and has
    no value twice. Of two columns, it is enough that only one could hold ids.
    """
    width = frame.shape[1]
    their_names = [name for name in known.level_names if name] if known else []
    names = [str(name) or "id" for name in frame.columns]  # a file has none above its index
    is_named = [bool(ID_NAME.fullmatch(name)) or name in their_names for name in names]
    # Without such a name, only its values can tell, and then it must stand at a side.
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
    # A column that only counts the rows says nothing beside others, unless it has a name.
    telling = [level for level in levels if level.level_names != (None,) or not level.is_default]
    return Axis.side_by_side(telling or levels), frame.iloc[:, np.delete(np.arange(width), ids)]


def labelled(column: "Series[Any]", labels: Axis | None) -> "Series[Any]":
    return column.set_axis(labels.to_index()) if labels else column


def _as_labels(column: "Series[Any]") -> Axis | None:
    """The column as labels, if it holds only strings, dates or whole numbers."""

    def is_label(cell: object) -> bool:
        is_whole = isinstance(cell, numbers.Real) and cell % 1 == 0 and not isinstance(cell, bool)
        return is_whole or isinstance(cell, str | datetime.date)

    cells = column.tolist()
    # A column of counts has few values to look at. Other cells may be lists, which no set holds.
    is_labels = cells and all(map(is_label, set(cells) if column.dtype.kind in "iuf" else cells))
    return Axis(tuple(cells), (column.name or None,)) if is_labels else None


def is_prose(labels: Axis, most_words: int = _MOST_WORDS) -> bool:
    sample = labels.values[:: len(labels) // 100 + 1]
    return sum(len(str(text).split()) for text in sample) > most_words * len(sample)
