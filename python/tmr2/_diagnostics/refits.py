"""Measure a model's own topics by their matches in its refits."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tmr2._corpus.columns import in_terms
from tmr2._corpus.phrases import without_columns
from tmr2._fit.batch import Topics, WholeBatch
from tmr2._metrics.baseline import frequencies_of
from tmr2._metrics.cap import capped, squares_of
from tmr2._metrics.evidence import Evidence
from tmr2._metrics.intervals import NORMAL_95
from tmr2._metrics.topics import CentredTopics, similarities
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._tables.rows import Positions
from tmr2._tables.shares import normalize_rows, row_sums

# This many topics of a sparse Θ and Φ are made dense at a time.
_TOPICS_AT_A_TIME = 64
# A match represents a topic if it reaches this fraction of the topic's best similarity.
_LEAST_SHARE_OF_BEST = 0.5


class RefitTopics(NamedTuple):
    """The topics of one refit, with their metrics on its test rows."""

    test_rows: Positions
    topics: Topics
    partial_r2: Floats
    evidence: Evidence


def topics_in_refits(
    own: WholeBatch, frequencies: Floats, refits: Sequence[RefitTopics]
) -> dict[str, Floats]:
    """Compute the columns that come from each topic's match: the closest topic of each refit."""
    n_topics = own.topics.phi.shape[0]
    ours = CentredTopics.of(own.topics, frequencies)
    own_gains = _OwnGains(own, ours.rows)
    closest, partial_r2 = np.zeros((2, len(refits), len(ours.rows)))
    evidence = np.zeros((len(refits), len(Evidence._fields), len(ours.rows)))
    # Testing a document a second time adds no new evidence.
    n_tests = np.bincount(np.concatenate([refit.test_rows for refit in refits]))
    is_new = np.ones(len(n_tests), bool)
    for at, refit in enumerate(refits):
        rows = refit.test_rows
        new_rows, is_new[rows] = rows[is_new[rows]], False
        theirs = CentredTopics.of(_in_terms_of(own.topics, refit.topics), frequencies)
        if not (len(ours.rows) and len(theirs.rows)):
            continue
        [cosines] = similarities([ours, theirs])
        closest[at], matches = cosines.max(axis=1), cosines.argmax(axis=1)
        partial_r2[at] = refit.partial_r2[theirs.rows[matches]]
        evidence[at] = np.array(refit.evidence)[:, theirs.rows[matches]] * np.mean(
            1 / n_tests[rows]
        )
        own_gains.add(new_rows, theirs.phi, matches)

    # If a refit lacks a topic, its closest topic is a different topic and must not count as
    # evidence.
    is_same = closest >= _LEAST_SHARE_OF_BEST * closest.max(axis=0)
    z = Evidence(*evidence.sum(axis=0, where=is_same[:, None])).z

    def for_all_topics(values: Floats, otherwise: float = np.nan) -> Floats:
        column = np.full(n_topics, otherwise)
        column[ours.rows] = values
        return column

    return {
        "partial_r2": for_all_topics(partial_r2.mean(axis=0)),
        "stability": for_all_topics(closest.mean(axis=0)),
        "own_gain": for_all_topics(own_gains.finish(), otherwise=0.0),
        "predictive_z": for_all_topics(z, otherwise=0.0),
    }


def _in_terms_of(own: Topics, other: Topics) -> Topics:
    phi = in_terms(other.phi, other.terms.texts, own.terms.texts)
    return dataclasses.replace(other, terms=own.terms, phi=phi, shown=None)


class _OwnGains:
    """Accumulates the own gain of some topics over the refits, on capped counts without phrases."""

    def __init__(self, own: WholeBatch, topics: Positions) -> None:
        self._theta, self._topics, self._is_phrase = own.theta, topics, own.topics.terms.phrases
        self._counts = counts = capped(without_columns(own.counts, self._is_phrase))
        self._frequencies = frequencies = frequencies_of(counts)
        lengths, concentration = row_sums(counts), np.square(frequencies).sum()
        plain = lengths * (lengths * concentration - 2 * (counts @ frequencies))
        self._baselines = squares_of(counts) + plain
        self._sums = np.zeros((len(_Sums._fields), len(topics)))

    def add(self, rows: Positions, phi: Matrix, matches: Positions) -> None:
        """Add the test rows of one refit. ``matches`` has the row of its Φ for each topic."""
        counts, baselines, theta = self._counts[rows], self._baselines[rows], self._theta[rows]
        for start in range(0, len(matches), _TOPICS_AT_A_TIME):
            block = slice(start, start + _TOPICS_AT_A_TIME)
            matched = without_columns(as_matrix(phi[matches[block]], "phi"), self._is_phrase)
            centred = normalize_rows(matched) - self._frequencies
            shares = as_matrix(theta[:, self._topics[block]], "theta")
            self._sums[:, block] += _Sums.of(counts, baselines, shares, centred, self._frequencies)

    def finish(self) -> Floats:
        return _Sums(*self._sums).own_gain()


class _Sums(NamedTuple):
    """Sums over documents for each topic, whose match φ adds g = n θ (φ − p) to the prediction np.

    In the comments, s is ⟨w − np, g⟩ and q is ‖g‖².
    """

    n_documents: Floats
    baseline: Floats  # Σ θ b
    agreement: Floats  # Σ s
    size: Floats  # Σ q
    squared_agreement: Floats  # Σ s²
    product: Floats  # Σ s q
    squared_size: Floats  # Σ q²

    @classmethod
    def of(cls, counts: Csr, baselines: Floats, theta: Floats, centred: Floats, p: Floats) -> Self:
        rows = np.flatnonzero(theta.any(axis=1))
        counts, theta = counts[rows], theta[rows]
        lengths = row_sums(counts)[:, None]
        tokens = lengths * theta
        s = tokens * (counts @ centred.T - lengths * row_sums(centred * p))
        q = np.square(tokens) * row_sums(np.square(centred))
        terms = tokens > 0, theta * baselines[rows, None], s, q, s * s, s * q, q * q
        return cls(*(term.sum(axis=0) for term in terms))

    def own_gain(self) -> Floats:
        """Return the gain of np + λg at the best λ, after subtracting 1.96 standard errors from s.

        Otherwise one pair of similar documents could make a small random cluster look real.
        """
        with np.errstate(all="ignore"):  # a topic with under two documents gains 0
            slope, n = self.agreement / self.size, self.n_documents
            scatter = (
                self.squared_agreement - 2 * slope * self.product + slope**2 * self.squared_size
            )
            agreement = self.agreement - NORMAL_95 * np.sqrt(np.maximum(scatter, 0) * n / (n - 1))
            weight = np.clip(agreement / self.size, 0, 1)
            gains = weight * (2 * agreement - weight * self.size) / self.baseline
        return np.where(gains > 0, gains, 0.0)
