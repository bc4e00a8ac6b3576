"""A matrix with its labels, from a table of any library or from a file.

A wide table has a column for each term or topic. A long table has a row for each cell, as tidytext
writes it. In a third layout, used by Spark and polars, one column holds a vector for each row.
"""

import dataclasses
import datetime
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._tables.arrays import Csr, Numbers, Weights, as_matrix, as_numbers
from tmr2._tables.foreign import as_frame, as_native, is_frame, is_missing
from tmr2._tables.ids import ID_NAME, TOO_DISTINCT, is_prose, split_ids
from tmr2._tables.labels import Axis, Labels, named, natural_key, spelt_like
from tmr2._tables.shares import row_sums

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_WORDS_OF_A_TITLE = 15

_DOCUMENT = re.compile(r"(doc|document|text)([ ._]?(id|name))?|id")

_TOPIC = re.compile(r"topic([ ._]?id)?")

_TERM = re.compile(r"(term|word|token|feature|lemma|stem|bigram|ngram)([ ._]?id)?")

_VALUE = re.compile(
    r"n|counts?|freq|frequency|gamma|theta|beta|phi|value|weight|prob|probability|proportion"
)


# These are the names that pandas and R give to a column of row numbers.
_NUMBERING = re.compile(r"|x|unnamed: 0|\.\.\.1")

MOST_COLUMNS = 32

# These are the fields of a Spark ML vector in Parquet and Arrow.
_SPARK_FIELDS = {"type", "size", "indices", "values"}


class Table(NamedTuple, Generic[Weights]):
    values: Weights
    rows: Axis | None = None
    columns: Axis | None = None
    # Unlike an array, a table without labels still numbers its rows and columns, and may have a
    # column of ids.
    is_array: bool = False


class LongColumns(NamedTuple):
    """The positions of a long table's columns of row labels, column labels and values."""

    rows: int
    columns: int
    values: int


def as_table(value: Any, name: str, convert: Callable[[Any, str], Weights]) -> Table[Weights]:
    """Convert any table or array to a `Table`, and convert its values with ``convert``.

    Columns of text or dates become row labels, because only pandas has an index.
    """
    if isinstance(value, Table):
        return value._replace(values=convert(value.values, name))
    if not is_frame(value):
        return Table(convert(as_native(value, name), name), is_array=True)
    frame = as_frame(value)
    if long := long_columns_of(frame):
        rows, columns = (_column(frame, at) for at in long[:2])
        matrix, rows, columns = pivoted(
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
    """Combine levels into one axis. If there are ids, drop full texts, so no result stores them."""
    if not levels[1:]:
        return next(iter(levels), None)
    short = [level for level in levels if level and not is_prose(level, _MOST_WORDS_OF_A_TITLE)]
    return Axis.of_levels(short) or Axis.of_levels(levels)


def _column(frame: "DataFrame", at: int) -> Axis:
    return Axis(tuple(frame.iloc[:, at].tolist()), (frame.columns[at],))


def spelt_like_terms(
    table: Table[Weights], terms: Labels | None, name: str, notes: Notes
) -> Table[Weights]:
    """Respell the table's column labels like ``terms``, where the match is unambiguous."""
    if not (terms and table.columns):
        return table
    if (texts := spelt_like(table.columns.texts, terms)) == table.columns.texts:
        return table
    notes.add("respelt-columns", table=name)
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
    """Move any columns of numeric ids from the table's values to its row labels.

    The other tables help to identify such columns: ``width`` is the expected number of columns, and
    ``columns`` and ``rows`` are the expected labels. Without a ``width``, each row is expected to
    sum to one.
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
        candidate = Axis(values, (texts[at] or None,))
        if width is None:
            is_ids = np.allclose(row_sums(table.values) - values, 1, rtol=0, atol=0.01)
        else:
            is_like_rows = rows is not None and set(candidate.texts) == set(rows.texts)
            is_numbering = len(spare) == n_columns and candidate.ranks is not None
            is_ids = is_named or is_like_rows or is_numbering or len(candidate) >= TOO_DISTINCT
        if is_ids and not (ids and len(spare) == n_columns):
            ids[at] = candidate
            column = repr(texts[at]) if own else f"{at:,}"
            notes.add("id-column", column=column, table=name)
    if not ids or len(ids) == n_columns:
        return table
    kept = np.delete(np.arange(n_columns), list(ids))
    labels = Axis.of_levels([table.rows, *ids.values()])
    return Table(table.values[:, kept], labels, table.columns and table.columns[kept])


def ids_of_theta(theta: Table[Weights], n_topics: int) -> Axis | None:
    """Return the row labels of Θ, even if they are still a column of its values."""
    return named(without_ids(theta, "theta", Notes(), width=n_topics).rows)


def _ids_in(table: Table[Weights], at: int) -> tuple[int, ...] | None:
    """Return the column if it holds distinct integers, or else None."""
    values = as_matrix(table.values[:, [at]], "a column").ravel()
    is_whole = (abs(values) < 2**63).all() and (values == np.floor(values)).all()
    return tuple(map(int, values)) if is_whole and len(np.unique(values)) == len(values) else None


def long_columns(header: Sequence[object], is_text: Sequence[bool]) -> LongColumns | None:
    """Identify the columns of a long table. Return ``None`` if the table is not long.

    Column names are not enough, because a wide table may have the terms "word" and "count".
    """
    if len(header) > MOST_COLUMNS:
        return None
    names = [str(name).casefold() for name in header]
    used = [at for at, name in enumerate(names) if not _NUMBERING.fullmatch(name)]

    def only(pattern: re.Pattern[str]) -> int | None:
        matches = [at for at in used if pattern.fullmatch(names[at])]
        return matches[0] if len(matches) == 1 else None

    document, topic, term, value = map(only, (_DOCUMENT, _TOPIC, _TERM, _VALUE))
    keys = [at for at in (document, topic, term) if at is not None]
    if value is None:
        return None
    if len(keys) == 2 and (len(used) == 3 or (term is not None and is_text[term])):
        return LongColumns(keys[0], keys[1], value)
    # The column of documents may have any name, such as "book".
    others = [at for at in used if at not in (*keys, value)]
    if len(keys) == len(others) == 1 and document is None and is_text[keys[0]] | is_text[others[0]]:
        return LongColumns(others[0], keys[0], value)
    return None


def pivoted(rows: Axis, columns: Axis, values: Numbers, name: str) -> tuple[Csr, Axis, Axis]:
    """Pivot a long table into a matrix with row and column labels. Missing cells are zero."""
    is_full = len(values) == len(set(rows.values)) * len(set(columns.values))
    (row_of, rows), (column_of, columns) = (_distinct(side, is_full) for side in (rows, columns))
    matrix = sparse.coo_array((values, (row_of, column_of)), (len(rows), len(columns))).tocsr()
    if matrix.nnz < len(values):
        cells, n_uses = np.unique(row_of * len(columns) + column_of, return_counts=True)
        row, column = divmod(int(cells[n_uses.argmax()]), len(columns))
        raise InputError(
            f"{name} is a long table with more than one row for {rows.texts[row]!r} and "
            f"{columns.texts[column]!r}. Keep one of these rows, or add them up."
        )
    return matrix, rows, columns


def _distinct(labels: Axis, is_full: bool) -> tuple[NDArray[np.intp], Axis]:
    """Return each label's code and the distinct labels, sorted if they have no order."""
    places: dict[Any, int] = {}
    place_of = np.array([places.setdefault(value, len(places)) for value in labels.values], np.intp)
    distinct = Axis(tuple(places), labels.level_names)
    if distinct.ranks is None and (is_full or (np.diff(place_of) >= 0).all()):
        return place_of, distinct
    order = np.array(sorted(range(len(distinct)), key=lambda at: natural_key(distinct.texts[at])))
    is_numbered = distinct.ranks is not None
    return np.argsort(order)[place_of], Axis(
        distinct[order].values, labels.level_names, is_numbered
    )


class _Entries(NamedTuple):
    size: int
    indices: Numbers
    values: Numbers


def is_spark_vector(value: object) -> bool:
    is_stored = isinstance(value, Mapping) and value.keys() == _SPARK_FIELDS
    return is_stored or (type(value).__module__.startswith("pyspark") and hasattr(value, "toArray"))


def vector_columns(frame: "DataFrame") -> list[int]:
    def is_vector(cell: object) -> bool:
        is_listed = isinstance(cell, list | np.ndarray) and len(cell) > 0
        return is_spark_vector(cell) or (is_listed and isinstance(cell[0], numbers.Real))  # type: ignore[index]

    objects = (at for at, kind in enumerate(frame.dtypes) if kind.kind == "O")
    return [at for at in objects if len(frame) and is_vector(frame.iat[0, at])]


def matrix_of(vectors: Iterable[object], name: str) -> Csr:
    rows = [_entries(vector, f"{name}, row {row}") for row, vector in enumerate(vectors)]
    for row, entries in enumerate(rows):
        if entries.size != rows[0].size:
            raise InputError(
                f"{name}, row {row}: has {entries.size:,} values, but the first row has "
                f"{rows[0].size:,}. All vectors must have the same size."
            )
    _, indices, values = zip(*rows, strict=True)
    arrays = np.concatenate(values), np.concatenate(indices), np.cumsum([0, *map(len, values)])
    return Csr(arrays, shape=(len(rows), rows[0].size))


def _entries(vector: Any, name: str) -> _Entries:
    if is_missing(vector):
        raise InputError(f"{name}: is null. Give an empty document a vector of zeros.")
    if is_spark_vector(vector):
        fields = vector if isinstance(vector, Mapping) else vars(vector)
        if fields.get("indices") is not None:
            indices = np.asarray(fields["indices"], np.intp)
            return _Entries(int(fields["size"]), indices, as_numbers(fields["values"], name))
        vector = vector["values"] if isinstance(vector, Mapping) else vector.toArray()
    dense = as_numbers(vector, name).ravel()
    return _Entries(len(dense), used := np.flatnonzero(dense), dense[used])
