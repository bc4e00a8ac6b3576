"""Detect the form of a user's corpus once, so that later code need not inspect it again."""

import contextlib
import copy
import dataclasses
import itertools
import numbers
import os
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._corpus.weighting import Weighting
from tmr2._tables.arrays import Csr, as_counts, as_matrix
from tmr2._tables.foreign import (
    as_frame,
    as_native,
    is_dask,
    is_frame,
    is_missing,
    is_pydata_sparse,
    is_series,
    is_spark,
    is_spark_row,
)
from tmr2._tables.ids import index_of, labelled, split_ids
from tmr2._tables.labels import Axis, named
from tmr2._tables.per_document import PerDocument
from tmr2._tables.table import Table, as_table, is_spark_vector, matrix_of

_MOST_COLUMNS_OF_IDS = 2


class CountMatrix(NamedTuple):
    """A corpus that is a matrix or a table of counts."""

    table: Table[Csr]  # not yet checked
    # After the labels have been looked up, this is the model's column for each column, or -1.
    targets: NDArray[np.intp] | None = None
    is_by_term: bool = False  # whether its labels are terms, and not ids or positions


class DenseRows(NamedTuple):
    """A stream of rows, each with a count for every term."""

    documents: Iterator[object]


class Bags(NamedTuple):
    """A stream of lists of (term id, count) pairs."""

    documents: Iterator[object]


class Texts(NamedTuple):
    """A stream of strings or token lists."""

    documents: Iterator[object]


Stream: TypeAlias = DenseRows | Bags | Texts


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A user's corpus whose form has been detected."""

    form: CountMatrix | Stream
    index: Axis | None = None
    option: PerDocument | None = None
    weighting: Weighting | None = None  # how the model weights these counts


def parse(given: Any, name: str = "corpus", known_ids: Axis | None = None) -> Corpus:
    """Detect a corpus's form, reading only as far as the first non-empty document."""
    given = only_column(as_collected(given, name), name, known_ids)
    if is_matrix(given):
        table = as_table(given, name, as_counts)
        return Corpus(CountMatrix(table), named(table.rows))
    stream = peek(iterate(given, name))
    if isinstance(stream, DenseRows) and isinstance(given, list | tuple):
        rows = [dense_row(row) for row in stream.documents]
        return Corpus(CountMatrix(Table(as_counts(rows, name), is_array=True)))
    return Corpus(stream, index_of(given))


def is_matrix(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return given.dtype.kind not in "OSTU" and given.ndim != 3
    is_sparse = sparse.issparse(given) or is_pydata_sparse(given)
    return bool(is_sparse or is_frame(given) or isinstance(given, Table))


def known_length(given: Any) -> int | None:
    """Return the number of documents if that is cheap. ``len`` of a gensim stream may read it."""
    if is_matrix(given):
        return shape_of(given)[0] if len(shape_of(given)) == 2 else None
    return len(given) if isinstance(given, list | tuple) else None


def shape_of(matrix: Any) -> tuple[int, ...]:
    return tuple((matrix.values if isinstance(matrix, Table) else matrix).shape)


def count_documents(given: Any) -> int:
    """Count the documents, even if that needs a pass over them."""
    known = known_length(given)
    return sum(1 for _ in given) if known is None else known


def iterate(given: Any, name: str = "corpus") -> Iterator[object]:
    if is_dask(given):
        raise InputError(
            "only score, predictive_score and likelihood accept a Dask collection. For other "
            "functions, call .compute() on the collection, or on a sample of it."
        )
    if is_spark(given):
        raise InputError(
            "only score, predictive_score and likelihood accept a Spark DataFrame. For other "
            "functions, call .collect() on the DataFrame, or on a sample if it is large."
        )
    collection: Iterable[object] = as_native(given, name)
    if not isinstance(given, str | bytes | os.PathLike | Mapping | Set):
        with contextlib.suppress(TypeError):
            return iter(collection)
    raise InputError(
        f"{name} must be a matrix or an ordered collection of documents, not "
        f"{reprlib.repr(given)}. To read a file, use tmr2.io."
    )


def rereadable(given: object, name: str = "corpus") -> list[object]:
    """Copy the documents into a list. Copies are needed because a stream may reuse its buffer.

    Equal tokens share one string, which saves most of the memory and of a pickle's size.
    """
    words: dict[str, str] = {}

    def kept(document: Any) -> object:
        document = list(document) if isinstance(document, Iterator) else _copied(document)
        is_tokens = type(document) is list and set(map(type, document)) == {str}
        return list(map(words.setdefault, document, document)) if is_tokens else document

    return list(map(kept, iterate(given, name)))


def raw_texts(corpus: object, subject: str, takes_tokens: bool = False) -> list[Any]:
    """List the documents for a ``subject``, such as a vectorizer, that tokenizes them itself."""
    if is_matrix(texts := only_column(corpus, "corpus")):
        raise InputError(f"{subject} is fitted to texts, so pass texts instead of counts.")
    listed = ["" if is_missing(text) else text for text in rereadable(texts)]
    if not (takes_tokens or all(isinstance(text, str | bytes) for text in listed)):
        raise InputError(f"{subject} is fitted to raw strings, so pass strings instead of tokens.")
    return listed


def dense_row(document: Any) -> object:
    is_sparse_row = sparse.issparse(document) and shape_of(document)[:-1] in ((), (1,))
    return as_matrix(document.reshape(1, -1), "corpus")[0] if is_sparse_row else document


def peek(documents: Iterator[Any]) -> Stream:
    """Wrap the documents in the form of the first document that is not empty or missing."""
    blanks, n_empty = dict[int, object](), 0
    for document in documents:
        if isinstance(document, Iterator):
            document = list(document)
        is_absent = is_missing(document)
        if not is_absent and (form := _form_of(document)):
            before = map(blanks.get, range(n_empty), itertools.repeat(()))
            return form(itertools.chain(before, [document], documents))
        if is_absent or any(True for _ in document):
            # Only texts may be missing, so the reader of the form must see this document.
            blanks[n_empty] = _copied(document)
        n_empty += 1
    return Bags(map(blanks.get, range(n_empty), itertools.repeat(())))


def _copied(document: Any) -> object:
    if sparse.issparse(document):
        return copy.deepcopy(document)
    return copy.copy(document) if isinstance(document, list | np.ndarray) else document


def only_column(given: Any, name: str, known_ids: Axis | None = None) -> Any:
    """Extract the documents from a table that has one column of documents and optional ids."""
    if isinstance(given, np.ndarray) and given.shape[1:] == (1,) and not is_matrix(given):
        return given[:, 0]
    if not is_frame(given):
        return given
    frame = as_frame(given)
    is_numeric = [kind.kind in "biufc" for kind in frame.dtypes]
    if sum(is_numeric) > _MOST_COLUMNS_OF_IDS or all(is_numeric):
        return frame
    labels, rest = split_ids(frame, known_ids)
    columns = [column for _, column in rest.items()]
    if not all(any(map(np.iterable, column)) for column in columns):
        return frame
    if columns[1:]:
        raise InputError(
            f"{name} is a table with the columns {reprlib.repr(list(frame.columns))}, and no "
            "counts. Pass only the column of documents, with any ids as its index."
        )
    return as_collected(labelled(columns[0], labels), name)


def _form_of(document: object) -> type[Stream] | None:
    if isinstance(document, str | bytes):
        return Texts
    if sparse.issparse(document):
        return DenseRows
    if not np.iterable(document):
        return Bags  # its reader reports the invalid row
    for entry in document:
        if isinstance(entry, str):
            return Texts
        if entry is not None:  # tomotopy's Corpus has None for a stop word
            is_row = isinstance(document, list | tuple | np.ndarray)
            return DenseRows if is_row and isinstance(entry, numbers.Real) else Bags
    return None


def as_collected(given: Any, name: str) -> Any:
    """Extract the documents from rows collected from Spark. Return any other corpus unchanged."""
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
    """Return the first non-missing document of a list or Series."""
    if not (isinstance(given, list | tuple) or is_series(given)):
        return None
    return next((document for document in given if not is_missing(document)), None)


def _documents_of_rows(rows: Any, name: str) -> list[object]:
    """Extract the field that holds the documents from Spark's rows.

    As in a DataFrame, a field of tokens or counts takes priority over a field of strings.
    """
    columns = list(zip(*rows, strict=True))
    lists = [c for c in columns if isinstance(first_of(c), list) or is_spark_vector(first_of(c))]
    candidates = lists or [column for column in columns if isinstance(first_of(column), str)]
    if len(candidates) != 1:
        raise InputError(
            f"the rows of {name} have the fields {reprlib.repr(first_of(rows).__fields__)}. "
            "Select the field that holds the documents before you collect them."
        )
    return list(candidates[0])
