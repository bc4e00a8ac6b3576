"""A topic's top terms, and how often they occur together."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.errors import InputError, extra
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.rows import Rows

N_TOP_TERMS = 10
_N_COHERENCE_TERMS = 5
Columns: TypeAlias = NDArray[np.integer]


class TopTerms(NamedTuple):
    """Each topic's leading terms as a row, the largest first. An empty place has the term -1."""

    terms: NDArray[np.int64]
    weights: Floats


class Coherence(NamedTuple):
    probabilistic: Floats
    npmi: Floats


def top_terms_of(phi: Matrix) -> TopTerms:
    return largest_of(list(entries_of(phi)))


def largest_of(topics: Sequence[tuple[Columns, Floats]]) -> TopTerms:
    """The top terms, from each topic's terms and weights. Ties go to the earlier column."""
    shape = len(topics), N_TOP_TERMS
    top = TopTerms(np.full(shape, -1, np.int64), np.zeros(shape))
    for topic, (terms, weights) in enumerate(topics):
        kept = np.flatnonzero((weights >= _at_most_the_last_top(weights)) & (weights > 0))
        kept = kept[np.lexsort((terms[kept], -weights[kept]))[:N_TOP_TERMS]]
        top.terms[topic, : len(kept)], top.weights[topic, : len(kept)] = terms[kept], weights[kept]
    return top


def coherence_of(counts: Csr, top: TopTerms, run: Run) -> Coherence:
    """Each topic's coherence, which is NaN where no pair of its top terms can be judged."""
    joint = core.together(Rows.of(counts), top.terms, run) / counts.shape[0]
    first, second = np.triu_indices(N_TOP_TERMS, 1)
    both, p_first, p_second = (
        joint[:, a, b] for a, b in ((first, second), (first, first), (second, second))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        lift = both / p_first - p_second
        npmi = np.log(both / (p_first * p_second)) / -np.log(both)
    # The limits of NPMI, for terms that never meet and for terms in every document.
    npmi = np.select([both == 0, both == 1], [-1.0, 1.0], npmi)
    has_lift = (second < _N_COHERENCE_TERMS) & (top.terms[:, second] >= 0) & (p_first > 0)
    return Coherence(row_means(lift, has_lift), row_means(npmi, p_first * p_second > 0))


def row_means(values: Floats, is_counted: NDArray[np.bool_]) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=1, where=is_counted) / is_counted.sum(axis=1))


def _at_most_the_last_top(weights: Floats) -> float:
    """A quick lower bound on the tenth largest weight: the tenth largest maximum of a run."""
    if len(weights) <= N_TOP_TERMS:
        return 0.0
    peaks = np.maximum.reduceat(weights, np.arange(0, len(weights), len(weights) // 100 + 1))
    return float(np.partition(peaks, -N_TOP_TERMS)[-N_TOP_TERMS])


def entries_of(phi: Matrix) -> Iterator[tuple[Columns, Floats]]:
    """The terms of each topic, and their weights."""
    if not isinstance(phi, Csr):
        return zip(itertools.repeat(np.arange(phi.shape[1])), phi)
    ends = phi.indptr[1:-1]
    return zip(np.split(phi.indices, ends), np.split(phi.data, ends), strict=True)


def c_v_of(top_terms: Sequence[Sequence[str]], texts: list[list[str]]) -> Floats:
    """Each topic's c_v, on its top terms that occur in ``texts``. It needs two, or is NaN."""
    with extra("gensim"):
        from gensim.corpora import Dictionary
        from gensim.models import CoherenceModel

    dictionary = Dictionary(texts, prune_at=None)
    topics = [[term for term in terms if term in dictionary.token2id] for terms in top_terms]
    if not any(topics):
        raise InputError("c_v: the texts have none of the top terms. Prepare them as for training.")
    judged = [at for at, terms in enumerate(topics) if len(terms) > 1]
    c_v = np.full(len(topics), np.nan)
    if judged:
        # One process, since more would be forked, and may hang beside a toolkit's threads.
        model = CoherenceModel(
            topics=[topics[at] for at in judged],
            texts=texts,
            dictionary=dictionary,
            coherence="c_v",
            processes=1,
        )
        c_v[judged] = model.get_coherence_per_topic()
    return c_v
