"""A column that has a vector for each row, as Spark and polars keep counts, Θ and embeddings."""

import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tmr2._base.errors import InputError
from tmr2._data.arrays import Csr, Numbers, as_numbers
from tmr2._data.foreign import is_missing

if TYPE_CHECKING:
    from pandas import DataFrame

# A vector of Spark ML, as Parquet and Arrow hold it.
_SPARK_FIELDS = {"type", "size", "indices", "values"}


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
                f"{name}, row {row}: has {entries.size:,} values, and the first row has "
                f"{rows[0].size:,}. Give every row a vector of one size."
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
