"""Measure, apply and undo a term weighting, such as TF-IDF."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from tmr2._base.errors import UnsupportedModelError
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.shares import (
    normalize_rows,
    proportions,
    row_sums,
    scale_rows,
    weigh_topics,
    with_data,
)


class Unweighted(NamedTuple):
    """Φ on the scale of raw counts.

    Θ is rescaled so that ΘΦ is the model's, divided by the weights.
    """

    phi: Floats
    mass: Floats | None = None  # tokens per unit of each topic's weight
    shown: Matrix | None = None  # the toolkit's own topics, if they are not Φ

    def theta(self, shares: Floats) -> Floats:
        return shares if self.mass is None else weigh_topics(shares, self.mass)


@dataclasses.dataclass(frozen=True, eq=False)
class Weighting:
    """The per-term weights by which a model's input was made from counts."""

    weights: Floats  # one for each term, up to a factor
    # This converts counts to the model's input.
    apply: Callable[[Csr], Csr] = lambda counts: counts
    # This is each term's share of the training tokens. The topics cannot supply it for a term whose
    # weight is zero.
    frequencies: Floats | None = None
    is_linear: bool = True  # whether twice the count has twice the weight

    @classmethod
    def measured(cls, apply: Callable[[Csr], Csr], n_terms: int) -> Self:
        """Infer any toolkit's or subclass's weighting from its effect on three probe documents."""
        in_turn = np.arange(n_terms) % 2
        probes = np.array([np.ones(n_terms), in_turn + 1, in_turn], dtype=np.float64)
        weighted = apply(Csr(probes)).toarray().astype(np.float64)
        weights = weighted[0]
        is_proportional = [
            np.allclose(proportions(made), proportions(given * weights), rtol=1e-4, atol=0)
            for given, made in zip(probes, weighted, strict=True)
        ]
        if not (is_proportional[2] and (weights >= 0).all()):
            raise UnsupportedModelError(
                "the weighting of the model's input is not a single weight per term, so tmr2 "
                "cannot undo it. Train the model on counts or on TF-IDF."
            )
        return cls(weights, apply, is_linear=is_proportional[1])

    @classmethod
    def tfidf(cls, idf: Floats, frequencies: Floats) -> Self:
        """Make TF-IDF with each document scaled to unit length, as in gensim and scikit-learn."""
        return cls(idf, partial(unit_tfidf, idf), frequencies)

    @property
    def is_uniform(self) -> bool:
        return bool(np.ptp(self.weights) <= 1e-6 * self.weights.max())

    def undo(self, phi: Floats) -> Unweighted:
        has_weight = self.weights > 0
        counts = np.divide(phi, self.weights, out=np.zeros(phi.shape), where=has_weight)
        fixed = np.where(has_weight, 0.0, 0.0 if self.frequencies is None else self.frequencies)
        unweighted = normalize_rows(counts) * (1 - fixed.sum()) + fixed
        return Unweighted(unweighted, row_sums(counts), shown=phi)


def smooth_idf(n_documents: int, document_counts: Floats) -> Floats:
    """Compute the idf as scikit-learn and topica define it."""
    return np.log((1 + n_documents) / (1 + document_counts)) + 1


def unit_tfidf(idf: Floats, counts: Csr) -> Csr:
    weighted = with_data(counts, counts.data * idf[counts.indices]).copy()
    weighted.eliminate_zeros()
    norms = np.sqrt(row_sums(weighted.power(2)))
    return scale_rows(weighted, row_sums(weighted) / np.where(norms > 0, norms, 1.0))


@dataclasses.dataclass(frozen=True)
class TermTotals:
    """How often each term occurs in a corpus, and in how many documents."""

    tokens: Floats  # for each term
    documents: Floats  # for each term
    n_documents: int

    @classmethod
    def of(cls, parts: Iterable[Csr], n_terms: int) -> Self:
        """Add up several tidy count matrices."""
        tokens, documents, n_documents = np.zeros(n_terms), np.zeros(n_terms), 0
        for counts in parts:
            tokens += np.bincount(counts.indices, counts.data, n_terms)
            documents += np.bincount(counts.indices, minlength=n_terms)
            n_documents += counts.shape[0]
        return cls(tokens, documents, n_documents)

    @property
    def mean_length(self) -> float:
        return float(self.tokens.sum()) / max(self.n_documents, 1)
