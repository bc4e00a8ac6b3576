"""How often each term occurs in a corpus, and in how many of its documents."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from tmr2._data.arrays import Csr, Floats


@dataclasses.dataclass(frozen=True)
class TermTotals:
    tokens: Floats  # for each term
    documents: Floats  # for each term
    n_documents: int

    @classmethod
    def of(cls, parts: Iterable[Csr], n_terms: int) -> Self:
        """From tidy counts."""
        tokens, documents, n_documents = np.zeros(n_terms), np.zeros(n_terms), 0
        for counts in parts:
            tokens += np.bincount(counts.indices, counts.data, n_terms)
            documents += np.bincount(counts.indices, minlength=n_terms)
            n_documents += counts.shape[0]
        return cls(tokens, documents, n_documents)

    @property
    def mean_length(self) -> float:
        return float(self.tokens.sum()) / max(self.n_documents, 1)
