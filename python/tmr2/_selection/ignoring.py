"""Detects a user's function that fits other documents than those that it is given.

The usual slip is ``fit(texts)`` for ``fit(documents)``, and the model has then seen the test
documents. One fold shows that in its rare terms, and two folds in topics that have not moved.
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

# A correlation is beyond doubt at so many standard errors.
_LEAST_Z = 6
# Topics move about as far as the term frequencies of their documents do, or further.
_LEAST_RESPONSE = 0.05
_N_DIRECTIONS = 16


class Sketch(NamedTuple):
    """A fit's topics and its training documents' term frequencies, in a few random directions.

    Distances are about those of the full vectors, which a sweep could not keep for every value.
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
        """Check this fit alone, and beside an earlier one of the same function."""
        from scipy.spatial import KDTree

        if self.follows_test_documents:
            raise _ignored("gave topics that follow the words of the test documents")
        if self.vocabulary == earlier.vocabulary and len(self.topics):
            distance = np.median(KDTree(earlier.topics).query(self.topics)[0])
            if distance < _LEAST_RESPONSE * np.linalg.norm(self.frequencies - earlier.frequencies):
                raise _ignored("gave the same topics in two folds")


def _follow_test_documents(weights: Floats, training: Floats, test: Floats) -> bool:
    """Test whether term weights go with the totals of all documents, and not those of training."""
    is_used = training + test > 0  # which leaves out phrases too
    weights, training, test = weights[is_used], training[is_used], test[is_used]
    ranks = np.searchsorted(np.sort(weights), weights).astype(np.float64)
    with_test = _z_within(training, ranks, test)
    return with_test > max(_LEAST_Z, 2 * _z_within(training + test, ranks, training))


def _z_within(strata: Floats, first: Floats, second: Floats) -> float:
    """Correlate two values among the terms of each stratum, in units of the standard error."""
    _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    x, y = (values - (np.bincount(codes, values) / sizes)[codes] for values in (first, second))
    return float((x * y).sum()) / (math.sqrt(np.square(x * y).sum()) or math.inf)


def _ignored(finding: str) -> TrainingDocumentsError:
    return TrainingDocumentsError(
        f"the function {finding}, so it has ignored the training documents that it was given. Fit "
        "the model to its argument `documents` alone. If it is meant to give a model of another "
        'corpus, documents="new" skips this check.'
    )
