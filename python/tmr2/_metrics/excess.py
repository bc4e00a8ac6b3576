"""The terms that each document uses most beyond its prediction."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._data.arrays import Floats

N_EXCESS_TERMS = 5
# Of a document's length. Less is what rounding left of an exact prediction.
_ROUNDING = 1e-12


class Excess(NamedTuple):
    """A row for each document, with the largest first. An empty place has the term -1."""

    terms: NDArray[np.int32]
    amounts: Floats

    @classmethod
    def of(cls, terms: NDArray[np.int32], amounts: Floats, lengths: Floats) -> Self:
        terms[amounts <= _ROUNDING * lengths[:, None]] = -1
        return cls(terms, amounts)

    @classmethod
    def over_folds(cls, folds: Sequence[Self]) -> Self:
        terms, amounts = map(np.hstack, zip(*folds, strict=True))
        order = np.lexsort((terms, -amounts))[:, :N_EXCESS_TERMS]
        return cls(np.take_along_axis(terms, order, 1), np.take_along_axis(amounts, order, 1))
