"""A corpus that was collected from a Spark DataFrame: its rows, or its vectors."""

import itertools
import reprlib
import sys
from collections.abc import Iterator
from typing import Any

from tmr2._base.errors import InputError
from tmr2._data.foreign import is_missing, is_series, is_spark_row
from tmr2._data.ids import index_of
from tmr2._data.table import Table
from tmr2._data.vectors import is_spark_vector, matrix_of


def as_collected(given: Any, name: str) -> Any:
    """The documents of its rows, with vectors as a matrix. Any other corpus is unchanged."""
    if "pyspark" in sys.modules and isinstance(given, Iterator):  # such as toLocalIterator()
        head = list(itertools.islice(given, 1))
        is_of_spark = any(map(is_spark_row, head)) or any(map(is_spark_vector, head))
        given = [*head, *given] if is_of_spark else itertools.chain(head, given)
    if is_spark_row(first_of(given)):
        given = _documents_of_rows(given, name)
    if not is_spark_vector(first_of(given)):
        return given
    return Table(matrix_of(given, name), index_of(given), is_array=True)


def first_of(given: Any) -> Any:
    """Of a list or Series, the first document that is not missing."""
    if not (isinstance(given, list | tuple) or is_series(given)):
        return None
    return next((document for document in given if not is_missing(document)), None)


def _documents_of_rows(rows: Any, name: str) -> list[object]:
    """As of a DataFrame: beside tokens or counts, strings are taken to be something else."""
    columns = list(zip(*rows, strict=True))
    lists = [c for c in columns if isinstance(first_of(c), list) or is_spark_vector(first_of(c))]
    found = lists or [column for column in columns if isinstance(first_of(column), str)]
    if len(found) != 1:
        raise InputError(
            f"the rows of {name} have the fields {reprlib.repr(first_of(rows).__fields__)}. Select "
            "the one that holds the documents before you collect them."
        )
    return list(found[0])
