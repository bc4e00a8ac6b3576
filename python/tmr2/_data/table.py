"""A matrix with its labels, from a table of any library or from a file."""

import datetime
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from tmr2._base.notes import Notes
from tmr2._data.arrays import Weights, as_matrix
from tmr2._data.axis import Axis, named
from tmr2._data.foreign import as_frame, is_frame, plain
from tmr2._data.labels import Labels
from tmr2._data.shares import row_sums

if TYPE_CHECKING:
    from pandas import DataFrame

# Names that people give a column of row labels.
ID_NAME = re.compile(
    r"(?:(?:doc|document|topic|row|text|file)?[ ._]?(?:id|name|names|no|index)|doc|document|topic"
    r"|row|x|#|unnamed: 0|\.\.\.1|\w+[ ._]id)",
    re.IGNORECASE,
)
# No term has another count in each of this many documents.
_TOO_DISTINCT = 20


class Table(NamedTuple, Generic[Weights]):
    values: Weights
    rows: Axis | None = None
    columns: Axis | None = None
    # A table without labels still numbers its rows and columns, and may have ids among its values.
    is_array: bool = False


def as_table(value: Any, name: str, convert: Callable[[Any, str], Weights]) -> Table[Weights]:
    """Columns of text or dates become labels of the rows, since only pandas has an index."""
    if isinstance(value, Table):
        return value._replace(values=convert(value.values, name))
    if not is_frame(value):
        return Table(convert(plain(value, name), name), is_array=True)
    frame = as_frame(value)
    levels = [Axis.of(frame.index)]
    if (labels := text_columns(frame)) and len(labels) < frame.shape[1]:
        levels += [Axis(tuple(frame.iloc[:, at].tolist()), (frame.columns[at],)) for at in labels]
        frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), labels)]
    rows = Axis.of_levels(levels) if levels[1:] else levels[0]
    return Table(convert(frame, name), rows, Axis.of(frame.columns))


def text_columns(frame: "DataFrame") -> list[int]:
    def holds_text(at: int) -> bool:
        return any(isinstance(cell, str | datetime.date) for cell in frame.iloc[:, at])

    return [at for at, kind in enumerate(frame.dtypes) if kind.kind in "OMU" and holds_text(at)]


def without_ids(
    table: Table[Weights],
    name: str,
    notes: Notes,
    *,
    width: int | None,
    columns: Labels | None = None,
    rows: Axis | None = None,
) -> Table[Weights]:
    """Moves columns of numeric ids to the labels, by what the other tables say of this one.

    That is how many columns it should have and, if they know, the labels of its columns and rows.
    Without a ``width``, its rows should sum to one.
    """
    n_columns, own = table.values.shape[1], named(table.columns)
    if table.is_array or n_columns < 2:
        return table
    texts, known = own.texts if own else [""] * n_columns, set(columns or ())
    spare = [at for at, text in enumerate(texts) if text not in known]
    if len(spare) == n_columns and width not in (None, n_columns - 1):
        return table

    ids: dict[int, Axis] = {}
    for at in spare:
        is_named = bool(ID_NAME.fullmatch(texts[at]) or (rows and texts[at] in rows.level_names))
        if not (is_named or at in (0, n_columns - 1)) or (values := _ids_in(table, at)) is None:
            continue
        found = Axis(values, (texts[at] or None,))
        if width is None:
            is_ids = np.allclose(row_sums(table.values) - values, 1, rtol=0, atol=0.01)
        else:
            is_like_rows = rows is not None and set(found.texts) == set(rows.texts)
            is_numbering = len(spare) == n_columns and found.ranks is not None
            is_ids = is_named or is_like_rows or is_numbering or len(found) >= _TOO_DISTINCT
        if is_ids and not (ids and len(spare) == n_columns):
            ids[at] = found
            column = repr(texts[at]) if own else f"{at:,}"
            notes.add(f"The column {column} of {name} was taken as the labels of its rows.")
    if not ids or len(ids) == n_columns:
        return table
    kept = np.delete(np.arange(n_columns), list(ids))
    labels = Axis.of_levels([table.rows, *ids.values()])
    return Table(table.values[:, kept], labels, table.columns and table.columns[kept])


def _ids_in(table: Table[Weights], at: int) -> tuple[int, ...] | None:
    """The column, if it holds distinct whole numbers."""
    values = as_matrix(table.values[:, [at]], "a column").ravel()
    is_whole = (abs(values) < 2**63).all() and (values == np.floor(values)).all()
    return tuple(map(int, values)) if is_whole and len(np.unique(values)) == len(values) else None
