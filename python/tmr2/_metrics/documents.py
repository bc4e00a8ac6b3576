"""One table with a row for each document, from which every interval is made."""

import dataclasses
import math
from typing import Self

import numpy as np

from tmr2._data.arrays import Csr, Floats
from tmr2._data.shares import row_sums


@dataclasses.dataclass(frozen=True)
class DocumentTable:
    """Each document's part in the sums of docs/method.md."""

    length: Floats  # n_d
    residual: Floats  # r_d: the squared distance from its prediction
    spread: Floats  # t_d: from the mean document
    baseline: Floats  # b_d: from the prediction of a model with no topics
    noise: Floats  # e_d: what chance alone adds to r_d

    @classmethod
    def of(cls, counts: Csr, residual: Floats) -> Self:
        """For the tidy counts of a whole corpus."""
        length, squares = row_sums(counts), row_sums(counts.power(2))
        totals = counts.sum(axis=0)
        overlap, squared_totals = counts @ totals, float((totals * totals).sum())

        def distance(scale: Floats | float) -> Floats:
            """From a multiple of the term totals."""
            expanded: Floats = squares - 2 * scale * overlap + scale * scale * squared_totals
            return np.maximum(expanded, 0.0)

        n_tokens = float(length.sum()) or 1.0
        lone_noise = length * (1 - squared_totals / n_tokens / n_tokens)
        noise = np.divide(length * length - squares, length - 1, out=lone_noise, where=length >= 2)
        return cls(length, residual, distance(1 / len(length)), distance(length / n_tokens), noise)

    def standard_error(self) -> float:
        """Of R², by the delta method for a ratio of two sums over documents."""
        n_documents, ss_total = len(self.length), float(self.spread.sum())
        deviations = np.square(self.residual - self.residual.sum() / ss_total * self.spread).sum()
        return math.sqrt(n_documents / (n_documents - 1) * deviations) / ss_total
