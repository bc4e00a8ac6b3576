"""Finds copies and near-copies of documents, such as retweets, in about linear time."""

import contextlib
import itertools
import numbers
import string
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.errors import InputError
from tmr2._corpus.forms import as_collected, is_matrix, shape_of
from tmr2._tables import foreign
from tmr2._tables.arrays import Csr, Floats, as_counts
from tmr2._tables.ids import split_ids
from tmr2._tables.rows import Positions
from tmr2._tables.shares import row_sums
from tmr2._tables.table import Table

# Documents are copies if their sets of terms are at least this similar.
_LEAST_JACCARD = 0.8
# MinHash. A pair at that similarity shares none of the bands once in 38,000 times.
_N_BANDS, _HASHES_IN_BAND = 20, 4
_PUNCTUATION = string.punctuation + "“”‘’«»…–—"
_TOKEN_TYPES = str, int, np.integer

# Terms, and a count for each. A term may be there more than once.
_Entries: TypeAlias = tuple[list[Hashable], Floats]


def sets_of_copies(documents: object) -> Positions:
    """A number for each document, which it shares with its copies and theirs."""
    counts = _counts_of(documents)
    n_documents, candidates = counts.shape[0], _candidates(counts)
    pairs = candidates[:, _are_alike(counts.sign(), candidates)]
    set_of = linked(n_documents, pairs)
    # Long documents over a small vocabulary all use much the same terms, and yet are no copies.
    # So within a very large set, the counts must agree too.
    is_kept = np.bincount(set_of)[set_of[pairs[0]]] <= max(n_documents / 10, 5)
    is_kept[~is_kept] = _are_alike(counts, pairs[:, ~is_kept])
    return linked(n_documents, pairs[:, is_kept])


def linked(n_documents: int, pairs: Positions) -> Positions:
    """The connected sets, numbered in the order of their first documents."""
    from scipy.sparse.csgraph import connected_components

    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (n_documents, n_documents))
    return connected_components(links, directed=False)[1].astype(np.intp)


def _candidates(counts: Csr) -> Positions:
    """Pairs of documents that may be copies, as two rows.

    Only neighbours within a band are paired, which bounds their number.
    """
    rows, random = np.flatnonzero(np.diff(counts.indptr)), np.random.default_rng(0)
    if len(rows) < 2:
        return np.empty((2, 0), np.intp)

    def band() -> NDArray[np.uint64]:
        hashes = random.integers(2**64, size=(_HASHES_IN_BAND, counts.shape[1]), dtype=np.uint64)
        least = [np.minimum.reduceat(each[counts.indices], counts.indptr[rows]) for each in hashes]
        return np.asarray(np.bitwise_xor.reduce(least))

    # Within a band, the next band and then the counts bring the most similar ones together.
    fingerprints, pair_codes = (counts @ random.random(counts.shape[1]))[rows], []
    for keys, next_keys in itertools.pairwise(band() for _ in range(_N_BANDS + 1)):
        order = np.lexsort((fingerprints, next_keys, keys))
        shared = np.flatnonzero(keys[order[:-1]] == keys[order[1:]])
        pair_codes.append(rows[order[shared]] * counts.shape[0] + rows[order[shared + 1]])
    return np.array(np.divmod(np.unique(np.concatenate(pair_codes)), counts.shape[0]))


def _are_alike(counts: Csr, pairs: Positions) -> NDArray[np.bool_]:
    """Whether each pair reaches the Jaccard similarity, Σ min / Σ max, of copies."""
    lengths, is_alike = row_sums(counts), np.zeros(pairs.shape[1], bool)
    for start in range(0, len(is_alike), step := max(counts.shape[0], 1)):
        first, second = pairs[:, start : start + step]
        shared = row_sums(counts[first].minimum(counts[second]))
        either = lengths[first] + lengths[second] - shared
        is_alike[start : start + step] = shared / either >= _LEAST_JACCARD
    return is_alike


def _counts_of(documents: Any) -> Csr:
    """The documents counted in the user's own tokens, ids or words, as no model exists yet."""
    with contextlib.suppress(InputError):  # rows with several fields are the user's function's own
        documents = as_collected(documents, "corpus")
    if isinstance(documents, Table):
        documents = documents.values
    if foreign.is_frame(documents):
        frame = foreign.as_frame(documents)
        rest = split_ids(frame)[1]
        if rest.shape[1] > 1 and all(kind.kind in "biuf" for kind in rest.dtypes):
            frame = rest  # counts, beside ids that would tell every copy apart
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
    """Whether each document has a count for every term. Lists of term ids differ in length."""

    def width(document: Any) -> int | None:
        if sparse.issparse(document):
            return int(np.prod(shape_of(document)))
        is_listed = isinstance(document, list | tuple | np.ndarray) and len(document)
        return len(document) if is_listed and isinstance(document[0], numbers.Real) else None

    widths = set(map(width, documents))
    return len(widths) == 1 and None not in widths


def _entries_of(document: Any) -> _Entries:
    """Terms with counts. A document of a form that only the user's pipeline knows has none."""
    if isinstance(document, bytes):
        document = document.decode(errors="replace")
    if isinstance(document, Mapping):
        document = " ".join(value for value in document.values() if isinstance(value, str))
    if isinstance(document, str):
        document = filter(None, (word.strip(_PUNCTUATION) for word in document.casefold().split()))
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
