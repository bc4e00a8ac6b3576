"""Long tables, as tidytext writes them: a row for each cell of the counts, Θ or Φ."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._data.arrays import Csr, Numbers
from tmr2._data.axis import Axis
from tmr2._data.labels import natural_key

_DOCUMENT = re.compile(r"(doc|document|text)([ ._]?(id|name))?|id")
_TOPIC = re.compile(r"topic([ ._]?id)?")
_TERM = re.compile(r"(term|word|token|feature|lemma|stem|bigram|ngram)([ ._]?id)?")
_VALUE = re.compile(
    r"n|counts?|freq|frequency|gamma|theta|beta|phi|value|weight|prob|probability|proportion"
)
# As pandas and R call the column in which they number the rows.
_NUMBERING = re.compile(r"|x|unnamed: 0|\.\.\.1")
MOST_COLUMNS = 32


class LongColumns(NamedTuple):
    """Where a long table has each cell's row, its column and its value."""

    rows: int
    columns: int
    values: int


def long_columns(header: Sequence[object], is_text: Sequence[bool]) -> LongColumns | None:
    """``None`` for any other table. A wide one may well have the terms "word" and "count"."""
    if len(header) > MOST_COLUMNS:
        return None
    names = [str(name).casefold() for name in header]
    used = [at for at, name in enumerate(names) if not _NUMBERING.fullmatch(name)]

    def only(pattern: re.Pattern[str]) -> int | None:
        found = [at for at in used if pattern.fullmatch(names[at])]
        return found[0] if len(found) == 1 else None

    document, topic, term, value = map(only, (_DOCUMENT, _TOPIC, _TERM, _VALUE))
    keys = [at for at in (document, topic, term) if at is not None]
    if value is None:
        return None
    if len(keys) == 2 and (len(used) == 3 or (term is not None and is_text[term])):
        return LongColumns(keys[0], keys[1], value)
    # The documents may go by any name, such as "book".
    others = [at for at in used if at not in (*keys, value)]
    if len(keys) == len(others) == 1 and document is None and is_text[keys[0]] | is_text[others[0]]:
        return LongColumns(others[0], keys[0], value)
    return None


def widened(rows: Axis, columns: Axis, values: Numbers, name: str) -> tuple[Csr, Axis, Axis]:
    """The matrix and its labels, from those of each cell. The other cells are zero."""
    is_full = len(values) == len(set(rows.values)) * len(set(columns.values))
    (row_of, rows), (column_of, columns) = (_distinct(side, is_full) for side in (rows, columns))
    matrix = sparse.coo_array((values, (row_of, column_of)), (len(rows), len(columns))).tocsr()
    if matrix.nnz < len(values):
        cells, n_uses = np.unique(row_of * len(columns) + column_of, return_counts=True)
        row, column = divmod(int(cells[n_uses.argmax()]), len(columns))
        raise InputError(
            f"{name} is a long table with more than one row for {rows.texts[row]!r} and "
            f"{columns.texts[column]!r}. Keep one, or add them up."
        )
    return matrix, rows, columns


def _distinct(labels: Axis, is_full: bool) -> tuple[NDArray[np.intp], Axis]:
    """Each label's place among the distinct ones, and those. Without an order they are sorted."""
    places: dict[Any, int] = {}
    place_of = np.array([places.setdefault(value, len(places)) for value in labels.values], np.intp)
    found = Axis(tuple(places), labels.level_names)
    if found.ranks is None and (is_full or (np.diff(place_of) >= 0).all()):
        return place_of, found
    order = np.array(sorted(range(len(found)), key=lambda at: natural_key(found.texts[at])))
    is_numbered = found.ranks is not None
    return np.argsort(order)[place_of], Axis(found[order].values, labels.level_names, is_numbered)
