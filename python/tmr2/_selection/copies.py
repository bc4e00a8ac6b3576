"""Find duplicate and near-duplicate documents, such as retweets, in about linear time."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from tmr2._corpus.chunk import same_counts
from tmr2._corpus.phrases import are_phrases, without_columns
from tmr2._corpus.vectorizers import counts_of_words
from tmr2._models.candidate import Candidate
from tmr2._selection.plain_counts import plain_counts
from tmr2._tables.arrays import Csr
from tmr2._tables.rows import Positions
from tmr2._tables.shares import normalize_rows, row_sums, with_data

# Documents are duplicates if Σ min / Σ max of their counts is at least this value.
_LEAST_SIMILARITY = 0.8
# MinHash parameters. A pair at that similarity is missed once in 38,000 times.
_N_BANDS, _HASHES_IN_BAND = 20, 4
# MinHash sees at most this many tokens of one term in a document, which bounds its work.
_MOST_REPEATS = 16
# A model's filters reduce many different short documents to the same few words, so those are
# compared on their raw words.
_LEAST_OWN_TOKENS = 4
# With this many tokens per term, even independent documents on one subject can be similar.
_MANY_REPEATS, _CHANCE = 2, 1e-6


def copy_numbers(candidates: Sequence[Candidate]) -> Positions:
    """Number the documents so that duplicates, according to any candidate, share a number."""
    corpora = {id(candidate.corpus): candidate.corpus for candidate in candidates}
    plain = {key: plain_counts(corpus) for key, corpus in corpora.items()}
    views: list[Csr] = []
    for candidate in candidates:
        counts, own = plain[id(candidate.corpus)], _own_counts(candidate)
        if own is not None:
            is_short = (row_sums(own) < _LEAST_OWN_TOKENS)[:, None]
            counts = Csr(sparse.hstack([own.multiply(~is_short), counts.multiply(is_short)]))
            counts.eliminate_zeros()
        if not any(same_counts(counts, view) for view in views):
            views.append(counts)
    pairs = np.hstack(list(map(_pairs_of_copies, views)))
    return _linked(views[0].shape[0], pairs)


def _own_counts(candidate: Candidate) -> Csr | None:
    """Count the single words of the corpus as a candidate does, if that is known before a fit."""
    if clustering := candidate.clustering:
        return without_columns(clustering.counts, clustering.topics.terms.phrases)
    if counted := candidate.counted:
        return without_columns(counted.counts, are_phrases(counted.vocabulary))
    return counts_of_words(candidate.vectorizer, candidate.inputs) if candidate.vectorizer else None


def _pairs_of_copies(counts: Csr) -> Positions:
    pairs, step = _candidates(counts), max(counts.shape[0], 1)
    is_copy = np.zeros(pairs.shape[1], bool)
    for start in range(0, len(is_copy), step):
        first, second = pairs[:, start : start + step]
        is_copy[start : start + step] = _are_copies(counts[first], counts[second])
    return pairs[:, is_copy]


def _tokens(counts: Csr) -> Csr:
    """Put each repeat of a term in its own column, so that Jaccard similarity is Σ min / Σ max."""
    repeats = np.minimum(np.ceil(counts.data), _MOST_REPEATS).astype(np.intp)
    starts = np.append(0, np.cumsum(repeats))
    n_columns = np.zeros(counts.shape[1], np.intp)
    np.maximum.at(n_columns, counts.indices, repeats)
    firsts = (np.cumsum(n_columns) - n_columns)[counts.indices]
    columns = np.repeat(firsts - starts[:-1], repeats) + np.arange(starts[-1])
    arrays = np.ones(len(columns)), columns, starts[counts.indptr]
    return Csr(arrays, shape=(counts.shape[0], int(n_columns.sum())))


def _linked(n_documents: int, pairs: Positions) -> Positions:
    """Number the connected sets, in the order of their first documents."""
    from scipy.sparse.csgraph import connected_components

    links = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (n_documents, n_documents))
    return connected_components(links, directed=False)[1].astype(np.intp)


def _candidates(counts: Csr) -> Positions:
    """Find the pairs of documents that may be duplicates, as an array with two rows.

    Only neighbours within a band are paired, which bounds their number.
    """
    rows, random = np.flatnonzero(np.diff(counts.indptr)), np.random.default_rng(0)
    if len(rows) < 2:
        return np.empty((2, 0), np.intp)

    tokens, shares = _tokens(counts), normalize_rows(counts)

    def band() -> NDArray[np.uint64]:
        hashes = random.integers(2**64, size=(_HASHES_IN_BAND, tokens.shape[1]), dtype=np.uint64)
        least = [np.minimum.reduceat(each[tokens.indices], tokens.indptr[rows]) for each in hashes]
        return np.asarray(np.bitwise_xor.reduce(least))

    pair_codes = []
    for keys, next_keys in itertools.pairwise(band() for _ in range(_N_BANDS + 1)):
        # Within a band, sort by the next band and then by the counts, so that similar documents are
        # adjacent.
        fingerprints = (shares @ random.random(counts.shape[1]))[rows]
        order = np.lexsort((fingerprints, next_keys, keys))
        shared = np.flatnonzero(keys[order[:-1]] == keys[order[1:]])
        pair_codes.append(rows[order[shared]] * counts.shape[0] + rows[order[shared + 1]])
    return np.array(np.divmod(np.unique(np.concatenate(pair_codes)), counts.shape[0]))


def _are_copies(first: Csr, second: Csr) -> NDArray[np.bool_]:
    """Test each pair of rows for counts that are similar, and too similar to be independent."""
    n_first, n_second, both = row_sums(first), row_sums(second), first + second
    shared, n_terms = row_sums(first.minimum(second)), np.diff(both.indptr)
    are_similar = shared / (n_first + n_second - shared) >= _LEAST_SIMILARITY

    # This is the lower tail of Pearson's test that two samples come from one distribution.
    with np.errstate(all="ignore"):  # counts near zero make the test undefined
        ratios = np.sqrt(n_second / n_first)[:, None]
        gaps = Csr(first.multiply(ratios) - second.multiply(1 / ratios))
        statistics = row_sums(Csr(gaps.power(2).multiply(with_data(both, 1 / both.data))))
    may_be_chance = special.chdtr(n_terms - 1, statistics) > _CHANCE
    repeat_often = (n_first + n_second) / 2 >= _MANY_REPEATS * n_terms
    return np.asarray(are_similar & ~(repeat_often & may_be_chance & (n_terms > 1)))
