"""The weights that an Nmf's ``get_document_topics`` gives, without its cost for each document.

gensim forms WᵀW anew for every call. Its solve of a whole batch is quick, but stops all documents
at once, so that each one's weights would depend on the others.
"""

from typing import Any

import numpy as np
from gensim.models import nmf

from tmr2._base.arguments import require_room_for_blas
from tmr2._tables.arrays import Csr, Floats

# gensim reports no weight this small, whatever minimum it is asked for.
_LEAST_WEIGHT = 1e-8


def can_descend(model: object) -> bool:
    """Whether this release of gensim has the private names that `Descent` uses."""
    settings = "_kappa", "_h_max_iter", "_h_stop_condition"
    return hasattr(nmf, "solve_h") and all(hasattr(model, name) for name in settings)


class Descent:
    def __init__(self, model: Any) -> None:
        require_room_for_blas()
        self._factor = np.ascontiguousarray(model.get_topics(normalize=False).T, np.float64)
        self._gram, self._step = self._factor.T @ self._factor, model._kappa
        self._n_steps, self._tolerance = model._h_max_iter, model._h_stop_condition

    def __call__(self, counts: Csr) -> Floats:
        n_terms, n_topics = self._factor.shape
        # Each document is a column of its own, as solve_h takes it.
        projected = (counts @ self._factor)[:, :, None]
        weights, errors = np.zeros(projected.shape), np.zeros(len(projected))
        rows, rng = np.flatnonzero(np.diff(counts.indptr)), np.random.RandomState(0)
        for _ in range(self._n_steps):
            if not len(rows):
                break
            order, before = rng.permutation(n_topics).astype(np.int32), errors[rows]
            errors[rows] = [
                nmf.solve_h(weights[row], projected[row], self._gram, order, self._step) / n_terms
                for row in rows.tolist()
            ]
            rows = rows[(before == 0) | ~(abs(before - errors[rows]) < self._tolerance)]
        return np.where(weights > _LEAST_WEIGHT, weights, 0.0)[:, :, 0]
