"""From batches to a `Fit`, and back."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from scipy import sparse

from tmr2._base.errors import InputError, no_documents
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, as_matrix
from tmr2._data.batch import Batch, Topics, several_phis
from tmr2._data.fit import Fit
from tmr2._data.rows import Rows, ids_from
from tmr2._data.terms import Terms

# The multiply-adds in a batch: a fraction of a second, so that a progress bar moves.
_BATCH_WORK = 1 << 33


def gather(batches: Iterable[Batch], run: Run) -> Fit:
    """One `Fit` with tidy counts, of batches that share a Φ. It keeps the run's notes."""
    parts: list[Batch] = []
    counts: list[Csr] = []
    thetas: list[Floats] = []
    for batch in batches:
        if parts and batch.topics is not parts[0].topics:
            raise several_phis(batch.topics.terms)
        # Copies, since a source may reuse its arrays for the next batch.
        counts.append(batch.rows.tidy(run))
        thetas.append(as_matrix(batch.theta, "theta").copy())
        parts.append(
            dataclasses.replace(
                batch, rows=Rows.of(counts[-1], ids=batch.rows.ids), theta=thetas[-1]
            )
        )
    if not parts:
        raise no_documents()
    whole = sparse.vstack(counts, format="csr")
    theta = thetas[0] if len(thetas) == 1 else np.concatenate(thetas)

    labels: tuple[Hashable, ...] | None = None
    if run.drop_empty or any(part.labels for part in parts):
        labels = tuple(label for part in parts for label in part.labels or part.rows.ids)
    if labels and run.drop_empty:
        kept = np.flatnonzero(np.diff(whole.indptr))
        if len(kept) == 0:
            raise no_documents()
        whole, theta, labels = whole[kept], theta[kept], tuple(labels[row] for row in kept.tolist())

    topics = parts[0].topics
    fit = Fit(whole, theta, topics.phi, alpha=topics.alpha)
    fit._set(
        vocabulary=topics.terms.vocabulary,
        _kind=parts[0].kind,
        _notes=dict(run.notes.is_warning),
        _unknown_tokens=sum(part.unknown_tokens for part in parts),
        _document_labels=labels,
        _topic_labels=topics.labels,
    )
    return fit


def topics_of(fit: Fit) -> Topics:
    terms = Terms(fit, fit.phi.shape[1], fit.vocabulary)
    return Topics(terms, fit.phi, fit.alpha, fit._topic_labels)


def rows_of(fit: Fit, first_row: int = 0) -> Rows:
    rows = Rows.of(fit.counts, ids=ids_from(first_row, len(fit.theta)))
    if rows.n_documents != len(fit.theta):
        raise InputError("the Fit's counts or theta were resized. Make a new Fit from them.")
    return rows


def batches_of(
    fit: Fit, run: Run, topics: Topics | None = None, first_row: int = 0
) -> Iterator[Batch]:
    """Its own documents, in its own memory. ``topics`` stands for its Φ where several share one."""
    topics, n_topics = topics or topics_of(fit), len(fit.phi)
    run.notes.include(Notes(fit._notes))
    unknown_tokens = fit._unknown_tokens
    max_documents, max_entries = _BATCH_WORK // n_topics**2 + 1, _BATCH_WORK // n_topics
    for span, rows in rows_of(fit, first_row).cut(max_documents, max_entries):
        labels = fit._document_labels and fit._document_labels[span]
        yield Batch(rows, fit.theta[span], topics, fit._kind, unknown_tokens, labels)
        unknown_tokens = 0.0
