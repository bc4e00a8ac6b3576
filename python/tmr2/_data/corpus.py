"""Reads a corpus in any form, once, as chunks of counts in the model's vocabulary."""

import contextlib
import dataclasses
import itertools
import numbers
import os
import reprlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from tmr2 import _core
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data import labels as _labels
from tmr2._data.arrays import Csr, as_counts, is_table
from tmr2._data.rows import Rows, ids_from

# A chunk is large enough to keep the threads busy, and small beside the memory of a process.
MAX_DOCUMENTS = 1 << 14
MAX_ENTRIES = 1 << 19

Form: TypeAlias = Literal["bags", "text", "numbers"]


@dataclasses.dataclass(frozen=True)
class Chunk:
    """Consecutive documents: their tidy counts and, if they came as text, the text or tokens."""

    counts: Csr
    first_row: int = 0
    unknown_tokens: float = 0.0
    source: Sequence[Any] | None = None

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    @property
    def rows(self) -> Rows:
        return Rows.of(self.counts, "corpus", ids_from(self.first_row, len(self)))

    @property
    def has_words(self) -> Any:
        return np.diff(self.counts.indptr) > 0

    @classmethod
    def join(cls, chunks: Sequence["Chunk"]) -> "Chunk":
        if len(chunks) == 1:
            return chunks[0]
        source = [document for chunk in chunks for document in chunk.source or ()]
        return cls(
            sparse.vstack([chunk.counts for chunk in chunks], format="csr"),
            chunks[0].first_row,
            sum(chunk.unknown_tokens for chunk in chunks),
            source or None,
        )


class Terms(Protocol):
    """What reading needs to know of a model."""

    @property
    def n_terms(self) -> int: ...
    @property
    def vocabulary(self) -> _labels.Labels | None: ...
    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]: ...
    def tokenize(self, document: Any) -> Sequence[str]: ...


def is_matrix(corpus: Any) -> bool:
    if isinstance(corpus, np.ndarray):
        return corpus.dtype.kind not in "OSU" and corpus.ndim != 3
    return bool(sparse.issparse(corpus) or is_table(corpus))


def is_distributed(corpus: Any) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(corpus))


def known_length(corpus: Any) -> int | None:
    """The number of documents where it is free: ``len`` of a gensim stream may read it all."""
    if is_matrix(corpus) and corpus.ndim == 2:
        return int(corpus.shape[0])
    return len(corpus) if isinstance(corpus, list | tuple) else None


def read(corpus: Any, terms: Terms, run: Run, first_row: int = 0) -> Iterator[Chunk]:
    if not is_matrix(corpus):
        form, documents = peek(corpus)
        if form != "numbers":
            reader = _read_text if form == "text" else _read_bags
            yield from reader(documents, terms, run, first_row)
            return
        corpus = list(documents)
    yield from _read_matrix(corpus, terms, run, first_row)


def peek(corpus: Any) -> tuple[Form, Iterator[Any]]:
    """The form of the first document that is not empty, and all documents, that one included."""
    documents = iterate(corpus)
    n_empty = 0
    for document in documents:
        if isinstance(document, Iterator):
            document = list(document)
        if form := _form_of(document):
            return form, itertools.chain(itertools.repeat((), n_empty), [document], documents)
        n_empty += 1
    return "bags", itertools.repeat((), n_empty)


def _form_of(document: Any) -> Form | None:
    if isinstance(document, str | bytes):
        return "text"
    if not np.iterable(document):
        return "bags"  # whose reader refuses it by row
    for entry in document:
        if isinstance(entry, str):
            return "text"
        is_row = isinstance(document, list | tuple | np.ndarray) and isinstance(entry, numbers.Real)
        return "numbers" if is_row else "bags"
    return None


def iterate(corpus: Any) -> Iterator[Any]:
    if is_distributed(corpus):
        raise InputError(
            "only score and likelihood take a Dask collection. Call .compute() on it, or on a "
            "sample, to hold it in memory."
        )
    if not isinstance(corpus, str | bytes | os.PathLike | Mapping | Set):
        with contextlib.suppress(TypeError):
            documents: Iterator[Any] = iter(corpus)
            return documents
    raise InputError(
        f"corpus must be a matrix or an ordered collection of documents, not "
        f"{reprlib.repr(corpus)}. tmr2.io reads files."
    )


def count_tokens(documents: Sequence[Sequence[str]], terms: Terms, run: Run) -> tuple[Csr, int]:
    """The counts of token lists, and how many tokens the model does not know."""
    lengths = np.fromiter(map(len, documents), np.int64, len(documents))
    tokens = itertools.chain.from_iterable(documents)
    ids = np.fromiter(terms.term_ids(tokens), np.int64, int(lengths.sum()))
    return count_ids(ids, lengths, terms.n_terms, run)


def count_ids(ids: Any, lengths: Any, n_terms: int, run: Run) -> tuple[Csr, int]:
    """The counts of documents given as one run of term ids, and how many ids are out of range."""
    known = (ids >= 0) & (ids < n_terms)
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    # An unknown token becomes a zero entry, which tidying drops.
    entries = known.astype(np.float32), np.where(known, ids, 0).astype(np.int32)
    return Rows(*entries, indptr, n_terms, "corpus", range(len(lengths))).tidy(run), len(ids) - int(
        known.sum()
    )


def _read_matrix(corpus: Any, terms: Terms, run: Run, first_row: int) -> Iterator[Chunk]:
    counts = as_counts(corpus, "corpus")
    columns = _labels.names(_labels.axis_labels(corpus, 1))
    targets = None
    if columns and terms.vocabulary:
        targets = _labels.term_positions(columns, terms.vocabulary, "corpus", run.notes)
    elif counts.shape[1] != terms.n_terms:
        transposed = counts.shape[0] == terms.n_terms
        raise InputError(
            f"corpus has the shape {counts.shape}, but the model has {terms.n_terms:,} terms: "
            + ("it looks transposed." if transposed else "count with the model's vocabulary.")
        )
    for _, rows in Rows.of(counts, "corpus", ids_from(first_row, counts.shape[0])).cut(
        MAX_DOCUMENTS, MAX_ENTRIES
    ):
        tidy, unknown = rows.tidy(run), 0.0
        if targets is not None:
            tidy, unknown = _labels.move_columns(tidy, targets, terms.n_terms)
        yield Chunk(tidy, rows.ids[0], unknown)


def _read_bags(documents: Iterator[Any], terms: Terms, run: Run, first_row: int) -> Iterator[Chunk]:
    while True:
        arrays = _core.read_bags(documents, first_row, MAX_DOCUMENTS, MAX_ENTRIES)
        rows = Rows(*arrays, terms.n_terms, "corpus", ids_from(first_row, len(arrays[2]) - 1))
        if rows.n_documents == 0:
            return
        yield Chunk(rows.tidy(run), first_row)
        first_row += rows.n_documents


def _read_text(documents: Iterator[Any], terms: Terms, run: Run, first_row: int) -> Iterator[Chunk]:
    while True:
        source, token_lists, n_tokens = [], [], 0
        for row, document in enumerate(itertools.islice(documents, MAX_DOCUMENTS), first_row):
            source.append(_as_text(document, row))
            token_lists.append(terms.tokenize(source[-1]) if source[-1] else ())
            n_tokens += len(token_lists[-1])
            if n_tokens >= 2 * MAX_ENTRIES:
                break
        if not source:
            return
        counts, unknown = count_tokens(token_lists, terms, run)
        yield Chunk(counts, first_row, unknown, source)
        first_row += len(source)


def _as_text(document: Any, row: int) -> str | bytes | list[str]:
    if isinstance(document, str | bytes):
        return document
    if np.iterable(document) and not isinstance(document, Mapping):
        tokens = list(document)  # a copy, since a stream may reuse its list
        if all(issubclass(kind, str) for kind in set(map(type, tokens))):
            return tokens
    raise InputError(
        f"corpus, row {row}: found {reprlib.repr(document)} where a text or a list of tokens "
        "belongs. Give every document in the same form."
    )
