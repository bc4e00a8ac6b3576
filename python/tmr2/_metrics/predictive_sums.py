"""The sums of predictive R².

They add up over batches, although the cap is known only at the end.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._metrics.cap import cap_of, weights_under
from tmr2._metrics.r_squared import SquareSums
from tmr2._metrics.residuals import SquaredErrors
from tmr2._tables.arrays import Floats

# These sums grow with the square of a document's scale, and so with its weight.
_OF_SQUARES = (
    "residual",
    "squared_counts",
    "squared_lengths",
    "noise",
    "lone_tokens",
    "overlap",
    "weighted_predictions",
)


class LargeDocument(NamedTuple):
    """The unweighted sums of one document that is large enough that it may be capped."""

    columns: NDArray[np.intp]
    counts: Floats
    sums: Mapping[str, Any]

    @classmethod
    def of(cls, sums: Mapping[str, Any]) -> Self:
        columns = np.flatnonzero(sums["terms"])
        return cls(columns, sums["terms"][columns], {name: sums[name] for name in _OF_SQUARES})


@dataclasses.dataclass(frozen=True)
class PredictiveSums(SquareSums):
    """The sums of scaled documents, with a residual that is not yet calibrated.

    In the comments, f is a document's prediction.
    """

    overlap: float  # Σ ⟨w, f⟩
    weighted_predictions: Floats  # Σ n·f
    given_terms: Floats  # Σ w, unscaled and with the phrases
    n_words: float  # Σ n, unscaled
    n_capped: int = 0
    # These documents are not yet in the scaled sums. Fewer than 100 documents can each exceed 1% of
    # the total.
    apart: tuple[LargeDocument, ...] = ()

    def __add__(self, other: Self) -> Self:
        total = super().__add__(other)
        squares = total.squares_apart
        is_large = squares > cap_of(squares, total.squared_counts)
        return total._with_weights(np.where(is_large, 0.0, 1.0))

    @property
    def term_totals(self) -> Floats:
        return self.given_terms

    @property
    def n_tokens(self) -> float:
        return self.n_words if self.fractional else int(self.n_words)

    @property
    def squares_apart(self) -> Floats:
        return np.array([document.sums["squared_counts"] for document in self.apart])

    @property
    def n_with_words(self) -> int:
        return self.scope.n_documents - self.n_empty

    def under(self, cap: float) -> Self:
        """Add the documents that were set aside, with their weights under the final cap."""
        return self._with_weights(weights_under(cap, self.squares_apart))

    def completed(self) -> Self:
        return self.under(cap_of(self.squares_apart, self.squared_counts, self.n_with_words))

    def errors(self, factor: float) -> SquaredErrors[float]:
        plain = self.with_frequencies(self.weighted_terms - self.weighted_predictions)
        cross = self.squared_counts - self.overlap - plain
        return SquaredErrors(self.residual, factor * cross, factor * self.no_topic_residual)

    def _with_weights(self, weights: Floats) -> Self:
        """Add the documents that were set aside, except those whose weight is zero."""
        if not weights.any():
            return self
        fields = {name: getattr(self, name) for name in _OF_SQUARES}
        terms, weighted_terms, apart = self.terms.copy(), self.weighted_terms.copy(), []
        for document, weight in zip(self.apart, weights.tolist(), strict=True):
            if not weight:
                apart.append(document)
                continue
            columns, counts, sums = document
            fields = {name: total + weight * sums[name] for name, total in fields.items()}
            terms[columns] += math.sqrt(weight) * counts
            weighted_terms[columns] += weight * counts.sum() * counts
        fields["n_capped"] = self.n_capped + int(np.count_nonzero((weights > 0) & (weights < 1)))
        fields |= {"terms": terms, "weighted_terms": weighted_terms, "apart": tuple(apart)}
        return dataclasses.replace(self, **fields)
