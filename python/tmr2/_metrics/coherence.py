"""A topic's top terms, and how often they occur together."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.terms import TermSequences
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.rows import Rows

N_TOP_TERMS = 10
_N_COHERENCE_TERMS = 5
# gensim's widths of window, by the measure, and what it adds to the probability of a pair.
_WIDTHS = {"c_v": 110, "c_npmi": 10, "u_mass": sys.maxsize}
_EPSILON = 1e-12
# The places of each pair of top terms, the more probable one first.
_FIRST, _SECOND = np.triu_indices(N_TOP_TERMS, 1)
Columns: TypeAlias = NDArray[np.integer]


class TopTerms(NamedTuple):
    """Each topic's leading terms as a row, the largest first. An empty place has the term -1."""

    terms: NDArray[np.int64]
    weights: Floats


class Coherence(NamedTuple):
    probabilistic: Floats
    npmi: Floats
    u_mass: Floats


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
    both, p_first, p_second = _by_pair(joint)
    with np.errstate(divide="ignore", invalid="ignore"):
        lift = both / p_first - p_second
        npmi = np.log(both / (p_first * p_second)) / -np.log(both)
    # The limits of NPMI, for terms that never meet and for terms in every document.
    npmi = np.select([both == 0, both == 1], [-1.0, 1.0], npmi)
    has_lift = (_SECOND < _N_COHERENCE_TERMS) & (top.terms[:, _SECOND] >= 0) & (p_first > 0)
    return Coherence(
        row_means(lift, has_lift), row_means(npmi, p_first * p_second > 0), _u_mass(joint)
    )


def coherence_in_texts(
    texts: Iterable[TermSequences], top_terms: NDArray[np.int64], run: Run
) -> Mapping[str, Floats]:
    """Each topic's c_v, c_npmi and u_mass, as gensim defines them, in one pass over the texts.

    Top terms that never occur are skipped, and a topic with fewer than two others gets NaN.
    """
    joint = _shares_of_windows(texts, top_terms, run)
    occurs = joint["u_mass"].diagonal(axis1=1, axis2=2) > 0
    if not occurs.any():
        raise InputError("c_v: the texts have none of the top terms. Prepare them as for training.")
    if n_absent := len(set(top_terms[~occurs & (top_terms >= 0)].tolist())):
        run.notes.add("absent-top-terms", n_terms=n_absent)
    is_pair = occurs[:, _FIRST] & occurs[:, _SECOND]
    return {
        "c_v": _c_v(_smoothed_npmi(joint["c_v"], occurs), occurs),
        "c_npmi": row_means(_smoothed_npmi(joint["c_npmi"], occurs)[:, _FIRST, _SECOND], is_pair),
        "u_mass": _u_mass(joint["u_mass"]),
    }


def _shares_of_windows(
    texts: Iterable[TermSequences], top_terms: NDArray[np.int64], run: Run
) -> dict[str, Floats]:
    """For each width, the share of windows with each two top terms: topics × places × places."""
    terms, places, n_topics = np.unique(top_terms, return_inverse=True, return_counts=True)
    # The first word of a pair does its work, so the words of many topics are numbered last.
    numbers = np.argsort(np.argsort(n_topics, kind="stable")).astype(np.uint32)
    words = numbers[places].reshape(top_terms.shape).astype(np.int64)
    rows, columns = words[:, :, None], words[:, None, :]
    codes = np.minimum(rows, columns) * len(terms) + np.maximum(rows, columns)
    distinct, pair_at = np.unique(codes, return_inverse=True)
    pairs = np.column_stack(np.divmod(distinct, len(terms))).astype(np.uint32)
    # The last entry stands for every later term and, as index -1, for an unknown one.
    word_of = np.full(terms.max() + 2, len(terms), np.uint32)
    word_of[terms[terms >= 0]] = numbers[terms >= 0]

    shared = {name: np.zeros(len(pairs)) for name in _WIDTHS}
    n_windows = dict.fromkeys(_WIDTHS, 0)
    for term_ids, lengths in texts:
        tokens = word_of[term_ids.clip(-1, len(word_of) - 1)]
        for name, width in _WIDTHS.items():
            shared[name] += core.shared_windows(tokens, lengths, pairs, width, run)
            n_windows[name] += int(np.maximum(np.array(lengths) - (width - 1), 1).sum())
    pair_at = pair_at.reshape(codes.shape)
    return {name: shared[name][pair_at] / max(n_windows[name], 1) for name in _WIDTHS}


def _by_pair(joint: Floats) -> tuple[Floats, Floats, Floats]:
    """For each topic and pair, the probability of both terms, of the first, and of the second."""
    return joint[:, _FIRST, _SECOND], joint[:, _FIRST, _FIRST], joint[:, _SECOND, _SECOND]


def _u_mass(joint: Floats) -> Floats:
    both, p_first, p_second = _by_pair(joint)
    with np.errstate(divide="ignore"):
        return row_means(np.log((both + _EPSILON) / p_first), p_first * p_second > 0)


def _smoothed_npmi(joint: Floats, occurs: NDArray[np.bool_]) -> Floats:
    """gensim's NPMI of each two top terms, or 0 if one never occurs."""
    single, smoothed = joint.diagonal(axis1=1, axis2=2), joint + _EPSILON
    with np.errstate(divide="ignore"):
        npmi = np.log(smoothed / (single[:, :, None] * single[:, None, :])) / -np.log(smoothed)
    return np.where(occurs[:, :, None] & occurs[:, None, :], npmi, 0.0)


def _c_v(npmi: Floats, occurs: NDArray[np.bool_]) -> Floats:
    """The mean cosine between a term's row of NPMI and the sum of all rows."""
    of_topic = npmi.sum(axis=1, keepdims=True)
    norms = np.linalg.norm(npmi, axis=2) * np.linalg.norm(of_topic, axis=2)
    with np.errstate(invalid="ignore"):
        cosines = (npmi * of_topic).sum(axis=2) / norms
    return row_means(cosines, occurs & (occurs.sum(axis=1, keepdims=True) > 1))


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
