"""Count documents of any form without a model, so that duplicates can be found."""

import contextlib
import itertools
import numbers
import re
import string
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tmr2._base import core
from tmr2._base.errors import InputError
from tmr2._corpus.forms import as_collected, is_matrix, iterate, shape_of
from tmr2._tables import foreign
from tmr2._tables.arrays import Csr, Floats, as_counts
from tmr2._tables.ids import split_ids
from tmr2._tables.table import Table

_PUNCTUATION = string.punctuation + "“”‘’«»…–—、。，！？"
_TOKEN_TYPES = str, int, np.integer
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so character bigrams are used as
# words.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_PAIR = re.compile(f"({_UNSPACED})(?=({_UNSPACED}?))")

# Terms and their counts. A term may be listed more than once.
_Entries: TypeAlias = tuple[list[Hashable], Floats]


def plain_counts(documents: Any) -> Csr:
    """Count the user's tokens, ids or columns. Raw texts are split into words first."""
    documents = documents if is_matrix(documents) else list(iterate(documents))
    # Only the user's function can read rows with several fields.
    with contextlib.suppress(InputError):
        documents = as_collected(documents, "corpus")
    if isinstance(documents, Table):
        documents = documents.values
    if foreign.is_frame(documents):
        frame = foreign.as_frame(documents)
        rest = split_ids(frame)[1]
        if rest.shape[1] > 1 and all(kind.kind in "biuf" for kind in rest.dtypes):
            frame = rest  # ids would make every duplicate distinct
        texts = frame.select_dtypes(exclude=["number", "bool"])
        if texts.shape[1]:
            return _tallied(map(_entries_of_cells, texts.itertuples(index=False)))
        documents = frame
    if not is_matrix(documents):
        if not _are_rows(documents):
            return _tallied(map(_entries_of, documents))
        documents = sparse.vstack([Csr(np.reshape(row, (1, -1))) for row in documents])
    counts: Csr = as_counts(documents, "corpus").astype(np.float64)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def _are_rows(documents: list[Any]) -> bool:
    """Return whether each document has a count for every term, as opposed to a list of term ids."""

    def width(document: Any) -> int | None:
        if sparse.issparse(document):
            return int(np.prod(shape_of(document)))
        is_listed = isinstance(document, list | tuple | np.ndarray) and len(document)
        return len(document) if is_listed and isinstance(document[0], numbers.Real) else None

    widths = set(map(width, documents))
    return len(widths) == 1 and None not in widths


def _entries_of(document: Any) -> _Entries:
    """Return a document's terms and counts, or nothing if only the user's pipeline can read it."""
    if isinstance(document, bytes):
        document = document.decode(errors="replace")
    if isinstance(document, Mapping):
        document = " ".join(value for value in document.values() if isinstance(value, str))
    if isinstance(document, str):
        words = _PAIR.sub(r" \1\2 ", document.casefold()).split()
        document = filter(None, (word.strip(_PUNCTUATION) for word in words))
    entries = list(document) if np.iterable(document) else []
    if kinds := {kind for kind in set(map(type, entries)) if issubclass(kind, _TOKEN_TYPES)}:
        tokens = [entry for entry in entries if type(entry) in kinds]
        return tokens, np.ones(len(tokens))
    try:
        counts, ids, _ = core.read_bags(iter([entries]), 0, 1, len(entries))
    except InputError:
        return [], np.ones(0)
    return ids[counts > 0].tolist(), counts[counts > 0].astype(np.float64)


def _entries_of_cells(cells: Iterable[object]) -> _Entries:
    terms, counts = zip(*map(_entries_of, cells), strict=True)
    return list(itertools.chain.from_iterable(terms)), np.concatenate(counts)


def _tallied(documents: Iterable[_Entries]) -> Csr:
    columns: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    indices, data = [np.empty(0, np.int64)], list[Floats]([np.empty(0)])
    for terms, counts in documents:
        indices.append(np.fromiter(map(columns.__getitem__, terms), np.int64, len(terms)))
        data.append(counts)
    arrays = np.concatenate(data), np.concatenate(indices), np.cumsum(list(map(len, data)))
    tallies = Csr(arrays, shape=(len(data) - 1, len(columns)))
    tallies.sum_duplicates()
    return tallies
