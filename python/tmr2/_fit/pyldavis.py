"""Prepare a fit for pyLDAvis."""

import reprlib
from typing import Any

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError, extra
from tmr2._base.notes import emit, note_of
from tmr2._base.run import Run
from tmr2._fit.batch import WholeBatch
from tmr2._tables.arrays import Floats, as_matrix
from tmr2._tables.shares import normalize_rows, row_sums

with extra("pyldavis"):
    import pyLDAvis

# pyLDAvis takes logarithms, and JSON has no infinity.
_LEAST_PROBABILITY = 1e-12


def prepared(batch: WholeBatch) -> Any:
    run, rows, terms = Run.of(), batch.rows, batch.topics.terms.texts
    theta, phi = as_matrix(batch.theta, "theta"), as_matrix(batch.topics.phi, "phi")
    core.Topics(phi, run).sums(rows, theta, run)  # checks the values, as any computation would
    counts = rows.tidy(run)
    lengths = row_sums(counts)
    # pyLDAvis rejects a row of zeros, and cannot place a topic that has no words.
    documents = (lengths > 0) & theta.any(axis=1)
    is_used, is_known = theta[documents].any(axis=0), phi.any(axis=0)
    if np.count_nonzero(is_used) < 2:
        raise InputError(
            "pyLDAvis maps the distances between topics, so the documents must use at least two "
            "topics."
        )
    if not is_used.all():
        emit(note_of("unused-topics", places=reprlib.repr(np.flatnonzero(~is_used).tolist())))
    return pyLDAvis.prepare(
        normalize_rows(np.maximum(phi[is_used][:, is_known], _LEAST_PROBABILITY, dtype=np.float64)),
        normalize_rows(theta[documents][:, is_used].astype(np.float64)),
        lengths[documents],
        [terms[at] for at in np.flatnonzero(is_known)],
        counts.sum(axis=0)[is_known],
        mds=_map,
        sort_topics=False,
        n_jobs=1,
    )


def _map(phi: Any) -> Floats:
    """Return the real part of pyLDAvis's projection. Rounding can make it complex, unlike JSON."""
    return np.asarray(pyLDAvis.js_PCoA(phi).real)
