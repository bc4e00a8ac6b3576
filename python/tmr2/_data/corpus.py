"""Tells the form of a user's corpus, once. Nothing later looks at the user's object again."""

import contextlib
import dataclasses
import itertools
import numbers
import os
import reprlib
import sys
from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.tables import is_table
from tmr2._data.arrays import Csr, as_counts
from tmr2._data.chunk import PerDocument
from tmr2._data.labels import Labels, axis_labels, names


class CountMatrix(NamedTuple):
    counts: Csr  # not yet checked
    columns: Labels | None = None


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
    form: CountMatrix | Stream
    index: Labels | None = None
    option: PerDocument | None = None


def parse(given: object) -> Corpus:
    """Reads no further than the first document that is not empty."""
    if is_matrix(given):
        matrix = CountMatrix(as_counts(given, "corpus"), names(axis_labels(given, 1)))
        return Corpus(matrix, index_of(given))
    stream = _peek(iterate(given))
    if isinstance(stream, DenseRows) and isinstance(given, list | tuple):
        return Corpus(CountMatrix(as_counts(list(stream.documents), "corpus")))
    return Corpus(stream)


def index_of(given: object) -> Labels | None:
    return names(axis_labels(given, 0))


def is_matrix(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return given.dtype.kind not in "OSU" and given.ndim != 3
    return bool(sparse.issparse(given) or is_table(given))


def is_distributed(given: object) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(given))


def known_length(given: Any) -> int | None:
    """The number of documents where it is free: ``len`` of a gensim stream may read it all."""
    if is_matrix(given) and given.ndim == 2:
        return int(given.shape[0])
    return len(given) if isinstance(given, list | tuple) else None


def count_documents(given: Any) -> int:
    """The number of documents, even if that takes a pass over them."""
    known = known_length(given)
    return sum(1 for _ in given) if known is None else known


def iterate(given: Any) -> Iterator[object]:
    if is_distributed(given):
        raise InputError(
            "only score, predictive_score and likelihood take a Dask collection. Call .compute() "
            "on it, or on a sample, to hold it in memory."
        )
    if not isinstance(given, str | bytes | os.PathLike | Mapping | Set):
        with contextlib.suppress(TypeError):
            documents: Iterator[object] = iter(given)
            return documents
    raise InputError(
        f"corpus must be a matrix or an ordered collection of documents, not "
        f"{reprlib.repr(given)}. tmr2.io reads files."
    )


def _peek(documents: Iterator[object]) -> Stream:
    """All documents, in the form of the first one that is not empty."""
    n_empty = 0
    for document in documents:
        if isinstance(document, Iterator):
            document = list(document)
        if form := _form_of(document):
            return form(itertools.chain(itertools.repeat((), n_empty), [document], documents))
        n_empty += 1
    return Bags(itertools.repeat((), n_empty))


def _form_of(document: object) -> type[Stream] | None:
    if isinstance(document, str | bytes):
        return Texts
    if not np.iterable(document):
        return Bags  # whose reader refuses it by row
    for entry in document:
        if isinstance(entry, str):
            return Texts
        is_row = isinstance(document, list | tuple | np.ndarray) and isinstance(entry, numbers.Real)
        return DenseRows if is_row else Bags
    return None
