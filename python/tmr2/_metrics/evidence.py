"""Test whether a topic's words predict its other words. docs/method.md defines the test."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from tmr2._tables.arrays import Floats

# A variance below this fraction of its summands' size is rounding error.
_ROUNDING = 1e-12

# The kernel's two sums for a batch, and the batch's token count. kernels/evidence.rs describes
# them.
EvidenceSums: TypeAlias = tuple[Floats, Floats, float]


class Evidence(NamedTuple):
    """For each topic, Σ s over the test documents, and its variance. Both add up over splits."""

    total: Floats
    variance: Floats

    @classmethod
    def of(cls, by_span: Mapping[tuple[int, int], Sequence[EvidenceSums]], n_topics: int) -> Self:
        """Combine the sums of batches, which are keyed by the range of topics that they use."""
        found = np.full((2, n_topics), 0.0 if by_span else np.nan)
        for (start, stop), batches in by_span.items():
            tokens, products, n_tokens = (np.sum(each, 0) for each in zip(*batches, strict=True))
            found[:, start:stop] = cls._of_sums(tokens, products, n_tokens, stop - start)
        return cls(*found)

    @classmethod
    def _of_sums(cls, tokens: Floats, products: Floats, n_tokens: float, n_topics: int) -> Self:
        tokens, packed = tokens.reshape(-1, n_topics), products.reshape(-1, n_topics)
        # s is the product of these factors with the kernel's x, whose first part is 1.
        factors = np.vstack([np.zeros(n_topics), np.ones(n_topics), -tokens / (n_tokens or 1.0)])
        rows, columns = np.triu_indices(len(factors))
        terms = np.where(rows == columns, 1, 2)[:, None] * factors[rows] * factors[columns] * packed
        n_documents, total = packed[0], (factors * packed[: len(factors)]).sum(axis=0)
        scatter = terms.sum(axis=0) - np.square(total) / np.maximum(n_documents, 1)
        varies = scatter > _ROUNDING * np.abs(terms).sum(axis=0)
        return cls(total * varies, scatter * varies * n_documents / np.maximum(n_documents - 1, 1))

    @property
    def z(self) -> Floats:
        """The total in standard errors. It is 0 for a topic whose share never varies."""
        errors = np.sqrt(self.variance)
        return np.divide(self.total, errors, out=np.zeros(len(errors)), where=errors != 0)
