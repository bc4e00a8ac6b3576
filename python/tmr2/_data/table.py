"""A matrix with its labels, from a table of any library or from a file."""

import dataclasses
import datetime
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from tmr2._base.notes import Notes
from tmr2._data.arrays import Weights, as_matrix, as_numbers
from tmr2._data.axis import Axis, named
from tmr2._data.foreign import as_frame, is_frame, plain
from tmr2._data.ids import ID_NAME, TOO_DISTINCT, is_prose, split_ids
from tmr2._data.labels import Labels, spelt_like
from tmr2._data.long_tables import LongColumns, long_columns, widened
from tmr2._data.shares import row_sums
from tmr2._data.vectors import matrix_of, vector_columns

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_WORDS_OF_A_TITLE = 15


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
    if long := long_columns_of(frame):
        rows, columns = (_column(frame, at) for at in long[:2])
        matrix, rows, columns = widened(
            rows, columns, as_numbers(frame.iloc[:, long.values], name), name
        )
        return Table(convert(matrix, name), rows, columns)
    if len(vectors := vector_columns(frame)) == 1:
        ids = split_ids(frame, keep=vectors[0])[0]
        return Table(convert(matrix_of(frame.iloc[:, vectors[0]], name), name), ids)
    levels = [Axis.of(frame.index)]
    if (labels := text_columns(frame)) and len(labels) < frame.shape[1]:
        levels += [_column(frame, at) for at in labels]
        frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), labels)]
    return Table(convert(frame, name), row_labels(levels), Axis.of(frame.columns))


def long_columns_of(frame: "DataFrame") -> LongColumns | None:
    is_text = np.isin(np.arange(frame.shape[1]), text_columns(frame))
    return long_columns(list(frame.columns), is_text.tolist())


def row_labels(levels: list[Axis | None]) -> Axis | None:
    """Beside ids, a column of whole texts is no label, and no result should keep it."""
    if not levels[1:]:
        return next(iter(levels), None)
    short = [level for level in levels if level and not is_prose(level, _MOST_WORDS_OF_A_TITLE)]
    return Axis.of_levels(short) or Axis.of_levels(levels)


def _column(frame: "DataFrame", at: int) -> Axis:
    return Axis(tuple(frame.iloc[:, at].tolist()), (frame.columns[at],))


def spelt_like_terms(
    table: Table[Weights], terms: Labels | None, name: str, notes: Notes
) -> Table[Weights]:
    """With each column under the term that it is but for its spelling, if that is beyond doubt."""
    if not (terms and table.columns):
        return table
    if (texts := spelt_like(table.columns.texts, terms)) == table.columns.texts:
        return table
    notes.add(f"Some columns of {name} were matched with terms in another case or Unicode form.")
    return table._replace(columns=dataclasses.replace(table.columns, values=texts))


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
            is_ids = is_named or is_like_rows or is_numbering or len(found) >= TOO_DISTINCT
        if is_ids and not (ids and len(spare) == n_columns):
            ids[at] = found
            column = repr(texts[at]) if own else f"{at:,}"
            notes.add(f"The column {column} of {name} was taken as the labels of its rows.")
    if not ids or len(ids) == n_columns:
        return table
    kept = np.delete(np.arange(n_columns), list(ids))
    labels = Axis.of_levels([table.rows, *ids.values()])
    return Table(table.values[:, kept], labels, table.columns and table.columns[kept])


def ids_of_theta(theta: Table[Weights], n_topics: int) -> Axis | None:
    """The labels of its rows, even if they still stand among its values."""
    return named(without_ids(theta, "theta", Notes(), width=n_topics).rows)


def _ids_in(table: Table[Weights], at: int) -> tuple[int, ...] | None:
    """The column, if it holds distinct whole numbers."""
    values = as_matrix(table.values[:, [at]], "a column").ravel()
    is_whole = (abs(values) < 2**63).all() and (values == np.floor(values)).all()
    return tuple(map(int, values)) if is_whole and len(np.unique(values)) == len(values) else None
