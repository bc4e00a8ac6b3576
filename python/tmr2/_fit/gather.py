"""From batches to a `Fit`, and back."""

import copy
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError, no_documents
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Kind, Topics, several_phis
from tmr2._fit.fit import Fit
from tmr2._tables.arrays import Csr, Matrix, as_weights, stacked
from tmr2._tables.labels import Axis
from tmr2._tables.rows import RowIds, Rows, ids_from, in_corpus_order

# The multiply-adds in a batch: a fraction of a second, so that a progress bar moves.
_BATCH_WORK = 1 << 33
_BY_GROUP = "Each group of documents has its own phi, so every topic is counted once for each."


def gather(batches: Iterable[Batch], run: Run) -> Fit:
    """One `Fit` with tidy counts, of batches that share a Φ. It keeps the run's notes."""
    whole = gather_all(batches, run)
    return without_empty(whole) if run.drop_empty else whole


def gather_all(batches: Iterable[Batch], run: Run) -> Fit:
    """The same, with the empty documents whatever the run says."""
    parts: list[_Part] = []
    for batch in batches:
        if parts and batch.topics.whole is not parts[0].topics:
            raise several_phis(batch.topics.terms)
        if batch.topics.group:
            run.notes.add(_BY_GROUP)
        parts.append(_Part.copied_from(batch.in_whole(), run))
    if not parts:
        raise no_documents()
    counts = Csr(stacked([part.counts for part in parts]))
    theta = stacked([part.theta for part in parts])

    left_out = sum((part.left_out for part in parts), NOTHING)
    left_out.require_known(counts.nnz)

    labels = None
    if any(part.labels for part in parts):
        labels = Axis.joined(part.labels or Axis(tuple(part.ids)) for part in parts)

    order = in_corpus_order(part.ids for part in parts)
    if (np.diff(order) < 0).any():  # as of batches by group
        counts, theta, labels = counts[order], theta[order], labels and labels[order]

    topics = parts[0].topics
    fit = Fit(counts, theta, topics.phi, alpha=topics.alpha)
    fit._set(
        vocabulary=topics.terms.vocabulary,
        _kind=parts[0].kind,
        _n_groups=topics.n_groups,
        _notes=dict(run.notes.is_warning),
    )
    fit._describe(left_out, labels, Axis(topics.labels) if topics.labels else None)
    return fit


def tidied(fit: Fit, run: Run) -> Fit:
    """What gathering its own batches gives, without the copies."""
    rows, twin = rows_of(fit), copy.copy(fit)
    is_usable = fit.counts.dtype == np.float64 and core.is_tidy(rows, run)
    twin._set(counts=fit.counts if is_usable else rows.tidy(run))
    return twin


def without_empty(whole: Fit) -> Fit:
    """For tidy counts. Documents with no labels get their former positions."""
    kept = np.flatnonzero(np.diff(whole.counts.indptr))
    if len(kept) == 0:
        raise no_documents()
    labels = whole._documents[kept].values if whole._documents else tuple(kept.tolist())
    fit = copy.copy(whole)
    fit._set(
        counts=whole.counts[kept],
        _document_labels=labels,
        _is_numbered=False,
        _unknown=whole._unknown and (whole._unknown[0][kept], whole._unknown[1]),
    )
    fit._hold("theta", whole._theta[kept])
    return fit


class _Part(NamedTuple):
    """A batch in memory of its own, since a source may reuse its arrays for the next."""

    counts: Csr
    theta: Matrix
    topics: Topics
    kind: Kind
    left_out: LeftOut
    ids: RowIds
    labels: Axis | None

    @classmethod
    def copied_from(cls, batch: Batch, run: Run) -> "_Part":
        counts, theta = batch.rows.tidy(run), as_weights(batch.theta, "theta").copy()
        ids = batch.rows.ids
        return cls(counts, theta, batch.topics, batch.kind, batch.left_out, ids, batch.labels)


def topics_of(fit: Fit) -> Topics:
    terms = Terms(fit, fit._phi.shape[1], fit.vocabulary)
    return Topics(terms, fit._phi, fit.alpha, fit._topic_labels, n_groups=fit._n_groups)


def rows_of(fit: Fit, first_row: int = 0) -> Rows:
    rows = Rows.of(fit.counts, ids=ids_from(first_row, fit._theta.shape[0]))
    if rows.n_documents != fit._theta.shape[0]:
        raise InputError("the Fit's counts or theta were resized. Make a new Fit from them.")
    return rows


def batches_of(
    fit: Fit, run: Run, topics: Topics | None = None, first_row: int = 0
) -> Iterator[Batch]:
    """Its own documents, in its own memory. ``topics`` stands for its Φ where several share one."""
    topics, n_topics = topics or topics_of(fit), fit._phi.shape[0]
    run.notes.include(Notes(fit._notes))
    left_out, documents = fit._left_out_from(first_row), fit._documents
    n_shares = n_topics
    if isinstance(fit._theta, Csr) and isinstance(topics.phi, Csr):
        n_shares = min(n_topics, 8 * (fit._theta.nnz // max(fit._theta.shape[0], 1) + 1))
    max_documents, max_entries = _BATCH_WORK // n_shares**2 + 1, _BATCH_WORK // n_shares
    for span, rows in rows_of(fit, first_row).cut(max_documents, max_entries):
        labels = documents and documents[span]
        yield Batch(rows, fit._theta[span], topics, fit._kind, left_out, labels)
        left_out = NOTHING
