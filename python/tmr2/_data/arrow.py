"""An Arrow column of a Spark DataFrame, as a corpus."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._data.arrays import Csr

# How Spark ML marks a vector that has a value for every term.
_DENSE = 1


def documents_in(column: Any, first_row: int) -> object:
    if pa.types.is_struct(column.type):
        return _counts(column, first_row)
    is_text = (pa.types.is_string, pa.types.is_large_string)
    if hasattr(column, "flatten") and any(test(column.type.value_type) for test in is_text):
        return _token_lists(column)
    return column.to_pylist()


def _token_lists(column: Any) -> list[list[str | None]]:
    """Each word is made once, which is several times faster than ``to_pylist``."""
    encoded = column.flatten().dictionary_encode(null_encoding="encode")
    tokens = np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()].tolist()
    ends = np.cumsum(_lengths(column)).tolist()
    return [tokens[start:end] for start, end in itertools.pairwise([0, *ends])]


def _counts(vectors: Any, first_row: int) -> Csr:
    """Sparse and dense ones may be mixed."""
    if vectors.null_count:
        row = first_row + vectors.is_null().index(True).as_py()
        raise InputError(f"corpus, row {row}: is null. Give an empty document a vector of zeros.")
    indices, values = vectors.field("indices"), vectors.field("values")
    lengths, is_dense = _lengths(values), vectors.field("type").to_numpy() == _DENSE
    sizes = np.where(is_dense, lengths, vectors.field("size").fill_null(0).to_numpy())
    found, n_rows = np.unique(sizes, return_counts=True)
    n_terms = int(found[n_rows.argmax()])
    if len(found) > 1:
        row = int((sizes != n_terms).argmax())
        raise InputError(
            f"corpus, row {first_row + row}: has {sizes[row]:,} terms, and other rows have "
            f"{n_terms:,}. Count every document with the model's vocabulary."
        )
    terms = indices.flatten().to_numpy()
    if is_dense.any():
        in_dense, listed = np.repeat(is_dense, lengths), terms
        terms = np.empty(len(in_dense), np.int32)
        terms[in_dense], terms[~in_dense] = np.tile(np.arange(n_terms), is_dense.sum()), listed
    entries = values.flatten().to_numpy(), terms, np.append(0, np.cumsum(lengths))
    return Csr(entries, shape=(len(vectors), n_terms))


def _lengths(lists: Any) -> NDArray[np.integer]:
    return np.asarray(lists.value_lengths().fill_null(0))
