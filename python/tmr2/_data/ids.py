"""Finds the ids of a table's rows, wherever they stand: in its index, or among its columns."""

import datetime
import numbers
import re
from typing import TYPE_CHECKING, Any

from tmr2._data.axis import Axis, named
from tmr2._data.foreign import as_frame, is_frame, is_series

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
# On average. A column of longer strings holds texts, even if it is named "document".
_MOST_WORDS = 3


def index_of(given: Any, known: Axis | None = None) -> Axis | None:
    """The labels of a Series or of a table's rows, unless they are only 0, 1, 2, ..."""
    if is_series(given):
        return named(Axis.of(given.index))
    return split_ids(as_frame(given), known)[0] if is_frame(given) else None


def split_ids(
    frame: "DataFrame", known: Axis | None = None, keep: int | None = None
) -> tuple[Axis | None, "DataFrame"]:
    """The labels of its rows, and its other columns, among which is the one at ``keep``.

    A column holds ids if it has the ``known`` ones of another table, or is named like ids and has
    no value twice. Of two columns, it is enough that only one could hold ids.
    """
    columns = {at: frame.iloc[:, at] for at in range(frame.shape[1]) if at != keep}
    scalars = {at: axis for at, column in columns.items() if (axis := _as_labels(column))}
    known_sets = [set(level.texts) for level in known.levels if level.is_distinct] if known else []
    possible = [at for at, axis in scalars.items() if not is_prose(axis) and axis.is_distinct]
    ids = [at for at, axis in scalars.items() if known_sets and set(axis.texts) in known_sets]
    ids = ids or [at for at in possible if ID_NAME.fullmatch(str(frame.columns[at]) or "id")]
    if not ids and frame.shape[1] == 2 and keep is None:
        are_numbers = all(kind.kind in "biuf" for kind in frame.dtypes)
        ids = possible if len(frame) >= TOO_DISTINCT or not are_numbers else []
    if not ids or len(ids) == frame.shape[1]:
        return named(Axis.of(frame.index)), frame
    labels = Axis.of_levels([Axis.of(frame.index), *(scalars[at] for at in ids)])
    return labels, frame.iloc[:, [at for at in range(frame.shape[1]) if at not in ids]]


def labelled(column: "Series[Any]", labels: Axis | None) -> "Series[Any]":
    return column.set_axis(labels.to_index()) if labels else column


def _as_labels(column: "Series[Any]") -> Axis | None:
    """If it holds only strings, dates or whole numbers."""

    def is_label(cell: object) -> bool:
        is_whole = isinstance(cell, numbers.Real) and cell % 1 == 0 and not isinstance(cell, bool)
        return is_whole or isinstance(cell, str | datetime.date)

    # A table of counts has thousands of columns, and nearly all of them begin with zeros.
    if column.dtype.kind in "iuf" and column.head(3).tolist().count(0) > 1:
        return None
    is_labels = len(column) and all(map(is_label, column))
    return Axis(tuple(column.tolist()), (column.name or None,)) if is_labels else None


def is_prose(labels: Axis, most_words: int = _MOST_WORDS) -> bool:
    sample = labels.values[:: len(labels) // 100 + 1]
    return sum(len(str(text).split()) for text in sample) > most_words * len(sample)
