"""How alike the topics of several fits are."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from tmr2._base.arguments import require_room_for_blas
from tmr2._data.arrays import Csr, Matrix, as_matrix
from tmr2._data.batch import Topics
from tmr2._data.labels import positions
from tmr2._data.shares import row_sums, scale_rows


def stability_of(fits: Sequence[Topics]) -> float:
    """The mean cosine of topics matched one to one, over all pairs of fits, if there are any."""
    pairs = [_likeness(*pair) for pair in itertools.combinations(fits, 2)]
    return float(np.mean(pairs)) if pairs else math.nan


def _likeness(first: Topics, second: Topics) -> float:
    from scipy.optimize import linear_sum_assignment

    # A term that only one of them knows counts against their likeness.
    columns = positions(first.terms.texts, second.terms.texts)
    require_room_for_blas(16.0 * (first.phi.size + second.phi.size))
    products = _unit_rows(first)[:, columns >= 0] @ _unit_rows(second)[:, columns[columns >= 0]].T
    cosines = as_matrix(products, "phi")
    matched = cosines[linear_sum_assignment(cosines, maximize=True)]
    return float(matched.mean()) if len(matched) else math.nan


def _unit_rows(topics: Topics) -> Matrix:
    """Of the topics that are alive."""
    phi = topics.phi[np.flatnonzero(row_sums(topics.phi))].astype(np.float64, copy=False)
    squares = phi.power(2) if isinstance(phi, Csr) else np.square(phi)
    # With these sums, the rows have norms of one.
    return scale_rows(phi, row_sums(phi) / np.sqrt(row_sums(squares)))
