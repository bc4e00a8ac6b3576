"""Detect a user's function that is not fitted to the documents that it receives.

The usual mistake is ``fit(texts)`` instead of ``fit(documents)``, so that the model has seen the
test documents. One fold reveals this in its rare terms, and two folds reveal it in identical
topics.
"""

import hashlib
import math
from typing import NamedTuple, Self

import numpy as np

from tmr2._base.errors import TrainingDocumentsError
from tmr2._fit.batch import Topics
from tmr2._selection.splits import Split
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.shares import normalize_rows, proportions, row_sums

# A correlation of this many standard errors counts as conclusive.
_LEAST_Z = 6
# Between folds, topics normally move at least about as far as the term frequencies do.
_LEAST_RESPONSE = 0.05
_N_DIRECTIONS = 16


class Sketch(NamedTuple):
    """A random projection of a fit's topics and of its training documents' term frequencies.

    The projection roughly preserves distances, and is small enough for a sweep to keep for every
    value.
    """

    vocabulary: bytes  # a digest
    topics: Floats
    frequencies: Floats
    follows_test_documents: bool

    @classmethod
    def of(cls, topics: Topics, corpus: Csr, split: Split) -> Self:
        phi = normalize_rows(topics.phi)[row_sums(topics.phi) > 0]
        training, test = (np.asarray(corpus[rows].sum(axis=0), np.float64) for rows in split)
        directions = np.random.default_rng(0).normal(size=(len(training), _N_DIRECTIONS))
        return cls(
            hashlib.sha256(ascii(topics.terms.texts).encode()).digest(),
            np.asarray(phi @ directions),
            proportions(training) @ directions,
            _follow_test_documents(np.asarray(phi.sum(axis=0)), training, test),
        )

    def require_own_documents(self, earlier: Self) -> None:
        """Check this fit on its own, and against an earlier fit of the same function."""
        from scipy.spatial import KDTree

        if self.follows_test_documents:
            raise _ignored("returned topics that reflect the words of the test documents")
        if self.vocabulary == earlier.vocabulary and len(self.topics):
            distance = np.median(KDTree(earlier.topics).query(self.topics)[0])
            if distance < _LEAST_RESPONSE * np.linalg.norm(self.frequencies - earlier.frequencies):
                raise _ignored("returned the same topics in two folds")


def _follow_test_documents(weights: Floats, training: Floats, test: Floats) -> bool:
    """Return whether term weights track the totals of all documents, not just of training."""
    is_used = training + test > 0  # this also excludes phrases
    weights, training, test = weights[is_used], training[is_used], test[is_used]
    ranks = np.searchsorted(np.sort(weights), weights).astype(np.float64)
    with_test = _z_within(training, ranks, test)
    return with_test > max(_LEAST_Z, 2 * _z_within(training + test, ranks, training))


def _z_within(strata: Floats, first: Floats, second: Floats) -> float:
    """Return the z statistic of the correlation between two values within strata of terms."""
    _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    x, y = (values - (np.bincount(codes, values) / sizes)[codes] for values in (first, second))
    return float((x * y).sum()) / (math.sqrt(np.square(x * y).sum()) or math.inf)


def _ignored(finding: str) -> TrainingDocumentsError:
    return TrainingDocumentsError(
        f"the function {finding}, so it has ignored the training documents that it was given. Fit "
        "the model only to the function's argument `documents`. If the function is meant to "
        'return a model of another corpus, pass documents="new" to skip this check.'
    )
