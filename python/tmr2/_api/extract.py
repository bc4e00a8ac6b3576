"""Gathers a model's batches into one `Fit`."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._base.errors import no_documents
from tmr2._base.run import Documents, Run
from tmr2._data.batch import Batch
from tmr2._data.fit import Fit
from tmr2._data.labels import axis_labels, names
from tmr2._data.rows import Rows
from tmr2._metrics.r_squared import RSquared
from tmr2._models.adapter import Adapter, several_phis
from tmr2._models.batches import batches, fit_batches
from tmr2._models.fit_adapter import FitAdapter
from tmr2._models.registry import Registered, Source, resolve


def extract(
    model: Any,
    corpus: Any = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: Any,
) -> Fit:
    """The counts, Θ and Φ that ``score`` would use, held in memory. Arguments are the same.

    A model with a Φ for each time slice is refused.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    fit = fit_of(resolve(model, options), corpus, run)
    RSquared().total(FitAdapter(fit).own(run), run)  # checks Θ and Φ as any computation would
    run.notes.emit()
    return fit


def fit_of(source: Source, corpus: Any, run: Run) -> Fit:
    """A `Fit` with tidy counts."""
    if isinstance(source, Registered):
        return _registered_fit(source, corpus, run)
    source.require_one_phi()
    labels = names(axis_labels(corpus, 0))
    if corpus is None and isinstance(source, FitAdapter):
        labels = source.model._document_labels
    return gather(list(batches(source, corpus, run)), source, run, labels)


def gather(
    parts: Sequence[Batch], adapter: Adapter, run: Run, labels: tuple[Any, ...] | None = None
) -> Fit:
    """One `Fit` of batches that share a Φ, with what the adapter and the run know of them."""
    if not parts:
        raise no_documents()
    counts = sparse.vstack([part.rows.tidy(run) for part in parts], format="csr")
    theta = np.concatenate([part.theta for part in parts])
    if run.drop_empty:
        kept = np.flatnonzero(np.diff(counts.indptr))
        if len(kept) == 0:
            raise no_documents()
        counts, theta = counts[kept], theta[kept]
        labels = tuple(labels[row] if labels else row for row in kept.tolist())

    fit = Fit(counts, theta, parts[0].phi, alpha=adapter.alpha)
    fit._set(
        vocabulary=adapter.vocabulary,
        _kind=parts[0].kind,
        _notes=dict(run.notes.is_warning),
        _unknown_tokens=sum(part.unknown_tokens for part in parts),
        _document_labels=labels,
        _topic_labels=adapter.topic_labels,
    )
    return fit


def _registered_fit(source: Registered, corpus: Any, run: Run) -> Fit:
    # Copies, since the function may reuse its arrays for the next batch.
    adapter = None
    parts, labels = [], list[Any]()
    for fit in source.fits(corpus, run.documents):
        adapter = adapter or FitAdapter(copy.deepcopy(fit))
        if not np.array_equal(adapter.phi, fit.phi, equal_nan=True):
            raise several_phis(source.model)
        labels += fit._document_labels or range(len(labels), len(labels) + len(fit.theta))
        for batch in fit_batches(fit, corpus, run):
            rows, theta = Rows.of(batch.rows.tidy(run)), batch.theta.copy()
            parts.append(Batch(rows, theta, adapter.phi, batch.kind, batch.unknown_tokens))
    if adapter is None:
        raise no_documents()
    return gather(parts, adapter, run, tuple(labels))
