"""Find each topic's top terms, as its toolkit shows them, and its most distinctive terms."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tmr2._fit.batch import Topics
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.shares import mixture_of, proportions, row_sums

N_TOP_TERMS = 10
# One row of term ids per topic, in descending order of weight and padded with -1.
TopTerms: TypeAlias = NDArray[np.int64]
Term = TypeVar("Term")
_Entries: TypeAlias = tuple[NDArray[np.integer], Floats]


def top_terms_of(topics: Topics) -> TopTerms:
    """List the terms that the toolkit shows or, where it shows none, the most probable terms."""
    top = largest_in(topics.phi if topics.shown is None else topics.shown)
    if topics.shown is not None and len(lacking := np.flatnonzero(top[:, 0] < 0)):
        top[lacking] = largest_in(topics.phi[lacking])
    return top


def largest_in(weights: Matrix) -> TopTerms:
    return _largest_of(list(_entries_of(weights)))


def distinctive_terms(phi: Matrix, frequencies: Floats, power: int = 1) -> TopTerms:
    """List each topic's terms with the largest φ ln(φ / p) ** power, among those with φ > p > 0."""
    least, masses = np.where(frequencies > 0, frequencies, np.inf), row_sums(phi)

    def scored(topic: int, terms: NDArray[np.integer], weights: Floats) -> _Entries:
        shares = weights / (masses[topic] or 1.0)
        above = np.flatnonzero(shares > (least[terms] if isinstance(phi, Csr) else least))
        terms, shares = terms[above], shares[above]
        return terms, shares * (np.log(shares) - np.log(least[terms])) ** power

    return _largest_of([scored(topic, *row) for topic, row in enumerate(_entries_of(phi))])


def naming_terms(topics: Topics) -> TopTerms:
    """List the terms that distinguish each topic from the model's mean topic, without a corpus.

    The mean topic understates stop words, which gather in a few large topics. Squaring the log
    ratio keeps them out.
    """
    masses = row_sums(topics.phi)
    mean = mixture_of(topics.phi, proportions(topics.prior) / np.where(masses > 0, masses, 1.0))
    # The margin stops rounding error from naming a topic that equals the mean.
    terms = distinctive_terms(topics.phi, mean * (1 + 1e-6), power=2)
    if (is_mean := terms[:, 0] < 0).any():
        terms[is_mean] = top_terms_of(topics)[is_mean]
    return terms


def as_words(top: TopTerms, terms: Sequence[Term]) -> list[list[Term]]:
    return [[terms[column] for column in row if column >= 0] for row in top.tolist()]


def shown_from_words(word_lists: Iterable[Iterable[str]], columns: Mapping[str, int]) -> Csr:
    """Make `Topics.shown` from a toolkit's word lists. Words outside the vocabulary are skipped."""
    known = [dict.fromkeys(columns[w] for w in words if w in columns) for words in word_lists]
    top = np.full((len(known), N_TOP_TERMS), -1, np.int64)
    for row, terms in zip(top, known, strict=True):
        row[: len(terms)] = list(terms)[:N_TOP_TERMS]
    return _weights_by_rank(top, len(columns))


def copy_of_shown(topics: Topics) -> Csr | None:
    """Copy only as much of `Topics.shown` as is needed to give the same top terms."""
    if topics.shown is None:
        return None
    return _weights_by_rank(top_terms_of(topics), topics.phi.shape[1])


def _weights_by_rank(top: TopTerms, n_terms: int) -> Csr:
    topics, ranks = np.nonzero(top >= 0)
    return Csr((1 / (ranks + 1), (topics, top[topics, ranks])), shape=(len(top), n_terms))


def _largest_of(topics: Sequence[_Entries]) -> TopTerms:
    """Find the top terms from each topic's terms and weights. Ties go to the earlier column."""
    top = np.full((len(topics), N_TOP_TERMS), -1, np.int64)
    for row, (terms, weights) in zip(top, topics, strict=True):
        kept = np.flatnonzero((weights >= _at_most_the_last_top(weights)) & (weights > 0))
        kept = kept[np.lexsort((terms[kept], -weights[kept]))[:N_TOP_TERMS]]
        row[: len(kept)] = terms[kept]
    return top


def _at_most_the_last_top(weights: Floats) -> float:
    """Return a quick lower bound on the tenth largest weight, from the maxima of blocks."""
    if len(weights) <= N_TOP_TERMS:
        return 0.0
    peaks = np.maximum.reduceat(weights, np.arange(0, len(weights), len(weights) // 100 + 1))
    return float(np.partition(peaks, -N_TOP_TERMS)[-N_TOP_TERMS])


def _entries_of(phi: Matrix) -> Iterator[_Entries]:
    """Yield the terms of each topic, and their weights."""
    if not isinstance(phi, Csr):
        return zip(itertools.repeat(np.arange(phi.shape[1])), phi)
    ends = phi.indptr[1:-1]
    return zip(np.split(phi.indices, ends), np.split(phi.data, ends), strict=True)
