"""Coherence: how often a topic's top terms occur together, in documents and in windows."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.terms import TermSequences
from tmr2._fit.top_terms import TopTerms
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Rows

# A topic below this readability is reported as hard to read. docs/study.md tests the threshold.
LEAST_READABILITY = 0.1
_N_COHERENCE_TERMS = 5
# These are gensim's window widths, and the value that it adds to the probability of a pair.
_C_V_WIDTH, _C_NPMI_WIDTH, _WHOLE_TEXT = 110, 10, sys.maxsize
_EPSILON = 1e-12


class Coherence(NamedTuple):
    """The measures that need only counts.

    Each is NaN for a topic without a usable pair of terms.
    """

    probabilistic: Floats
    npmi: Floats
    u_mass: Floats
    readability: Floats


class TextCoherence(NamedTuple):
    """The measures that need word order. The first three are defined as in gensim."""

    c_v: Floats
    c_npmi: Floats
    u_mass: Floats
    readability: Floats


class _Pairs(NamedTuple):
    """The joint and the two marginal probabilities, for each topic and pair of its top terms.

    The first term of a pair is the one that comes earlier among the top terms.
    """

    both: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, joint: Floats) -> "_Pairs":
        first, second = np.triu_indices(joint.shape[1], 1)
        return cls(joint[:, first, second], joint[:, first, first], joint[:, second, second])

    def mean(self, values: Floats) -> Floats:
        """Average over the pairs whose terms both occur."""
        return row_means(values, self.first * self.second > 0)

    def npmi(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(self.both / (self.first * self.second)) / -np.log(self.both)
        # Use the limits for terms that never occur together, and for terms in every document.
        return np.select([self.both == 0, self.both == 1], [-1.0, 1.0], npmi)

    def u_mass(self) -> Floats:
        with np.errstate(divide="ignore"):
            return self.mean(np.log((self.both + _EPSILON) / self.first))


def coherence_of(counts: Csr, top: TopTerms, run: Run) -> Coherence:
    together = core.together(Rows.of(counts), top, run)
    pairs, (_, second) = _Pairs.of(together / counts.shape[0]), np.triu_indices(top.shape[1], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        lift = pairs.both / pairs.first - pairs.second
    has_lift = (second < _N_COHERENCE_TERMS) & (top[:, second] >= 0) & (pairs.first > 0)
    readability = _readability(together, int(np.count_nonzero(np.diff(counts.indptr))))
    return Coherence(
        row_means(lift, has_lift), pairs.mean(pairs.npmi()), pairs.u_mass(), readability
    )


def coherence_in_texts(
    texts: Iterable[TermSequences],
    top: TopTerms,
    run: Run,
    window: int | None = None,
    n_dropped: int = 0,
) -> TextCoherence:
    """Measure coherence in one pass over the texts. ``window`` replaces gensim's two widths.

    Top terms that never occur are skipped, and a topic with fewer than two remaining terms gets
    NaN. ``n_dropped`` is the number of absent terms that the caller has already removed.
    """
    widths = window or _C_V_WIDTH, window or _C_NPMI_WIDTH, _WHOLE_TEXT
    together, n_windows, n_with_words = _count_windows(texts, top, {*widths}, run)
    for_c_v, for_c_npmi, by_text = (together[w] / max(n_windows[w], 1) for w in widths)
    occurs = by_text.diagonal(axis1=1, axis2=2) > 0
    if not occurs.any():
        raise InputError(
            "the texts contain none of the top terms, so coherence is undefined. Preprocess the "
            "texts in the same way as the documents that the topics were fitted to."
        )
    if n_absent := n_dropped + len(np.unique(top[~occurs & (top >= 0)])):
        run.notes.add("absent-top-terms", n_terms=n_absent)
    if n_absent > len(np.unique(top[occurs])):
        run.notes.add("mostly-absent-top-terms")
    pairs = _Pairs.of(by_text)
    return TextCoherence(
        _c_v(_smoothed_npmi(for_c_v, occurs), occurs),
        pairs.mean(_Pairs.of(_smoothed_npmi(for_c_npmi, occurs)).both),
        pairs.u_mass(),
        _readability(together[_WHOLE_TEXT], n_with_words),
    )


def _count_windows(
    texts: Iterable[TermSequences], top: TopTerms, widths: set[int], run: Run
) -> tuple[dict[int, Floats], dict[int, int], int]:
    """Count, for each width, the windows that contain each pair of top terms, and all windows.

    The pair counts have the shape topics × top terms × top terms. The last return value is the
    number of non-empty texts.
    """
    require_memory(100.0 * top.size * top.shape[1], "each pair of the top terms")
    terms, places, n_topics = np.unique(top, return_inverse=True, return_counts=True)
    # The kernel does a pair's work at its lower-numbered word, so words of many topics are numbered
    # last.
    numbers = np.argsort(np.argsort(n_topics, kind="stable")).astype(np.uint32)
    words = numbers[places].reshape(top.shape).astype(np.int64)
    rows, columns = words[:, :, None], words[:, None, :]
    codes = np.minimum(rows, columns) * len(terms) + np.maximum(rows, columns)
    distinct, pair_at = np.unique(codes, return_inverse=True)
    pairs = np.column_stack(np.divmod(distinct, len(terms))).astype(np.uint32)
    # The last entry is used for all higher term ids and, as index -1, for unknown terms.
    word_of = np.full(terms.max() + 2, len(terms), np.uint32)
    word_of[terms[terms >= 0]] = numbers[terms >= 0]

    shared = {width: np.zeros(len(pairs)) for width in widths}
    n_windows, n_with_words = dict.fromkeys(widths, 0), 0
    for term_ids, lengths in texts:
        tokens = word_of[term_ids.clip(-1, len(word_of) - 1)]
        n_with_words += len(lengths) - lengths.count(0)
        for width in widths:
            shared[width] += core.shared_windows(tokens, lengths, pairs, width, run)
            n_windows[width] += int(np.maximum(np.array(lengths) - (width - 1), 1).sum())
    pair_at = pair_at.reshape(codes.shape)
    return {width: shared[width][pair_at] for width in widths}, n_windows, n_with_words


def _readability(together: Floats, n_with_words: int) -> Floats:
    """Average max(NPMI, 0) over the pairs.

    Empty documents are excluded, because they would make stop words look associated. A pair that is
    in every document co-occurs no more often than by chance, so it scores 0.
    """
    pairs = _Pairs.of(together / max(n_with_words, 1))
    return pairs.mean(np.where(pairs.both < 1, np.maximum(pairs.npmi(), 0), 0))


def _smoothed_npmi(joint: Floats, occurs: NDArray[np.bool_]) -> Floats:
    """Return gensim's NPMI for each pair of top terms, or 0 if either term never occurs."""
    single, smoothed = joint.diagonal(axis1=1, axis2=2), joint + _EPSILON
    with np.errstate(divide="ignore"):
        npmi = np.log(smoothed / (single[:, :, None] * single[:, None, :])) / -np.log(smoothed)
    return np.where(occurs[:, :, None] & occurs[:, None, :], npmi, 0.0)


def _c_v(npmi: Floats, occurs: NDArray[np.bool_]) -> Floats:
    """Average the cosine between a term's row of NPMI and the sum of all rows."""
    of_topic = npmi.sum(axis=1, keepdims=True)
    norms = np.linalg.norm(npmi, axis=2) * np.linalg.norm(of_topic, axis=2)
    with np.errstate(invalid="ignore"):
        cosines = (npmi * of_topic).sum(axis=2) / norms
    return row_means(cosines, occurs & (occurs.sum(axis=1, keepdims=True) > 1))


def row_means(values: Floats, is_counted: NDArray[np.bool_]) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=1, where=is_counted) / is_counted.sum(axis=1))
