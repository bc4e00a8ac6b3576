"""A topic model and its corpus as plain arrays."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._data import labels as _labels
from tmr2._data.arrays import Csr, Floats, as_counts, as_matrix, as_numbers
from tmr2._data.batch import Kind
from tmr2._data.labels import Labels
from tmr2._data.rows import Rows
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics


class Fit(Versioned):
    """Counts, Θ and Φ from anywhere. A ``Fit`` goes wherever a model does.

    Alone, it scores its own counts. With a corpus, it supplies Φ, α and the vocabulary, and Θ is
    inferred. It may share the memory of its arguments; each computation checks their values.

    Args:
        counts: Documents × terms: sparse, dense or a DataFrame. DataFrames align by label.
        theta: Documents × topics, each row summing to one.
        phi: Topics × terms, each row summing to one.
        vocabulary: The terms, in column order.
        alpha: The prior on Θ, a number or one for each topic. Inference uses 0.1 without it.
        normalize: ``"rows"`` if Θ and Φ are tables of counts, ``"factors"`` for NMF's W and H.
    """

    counts: Csr
    theta: Floats
    phi: Floats
    vocabulary: Labels | None
    alpha: Floats | None
    # What the adapter or the tables knew besides the arrays.
    _kind: Kind
    _notes: dict[str, bool]
    _unknown_tokens: float
    _document_labels: tuple[Hashable, ...] | None
    _topic_labels: tuple[Hashable, ...] | None

    def __init__(
        self,
        counts: Any,
        theta: Any,
        phi: Any,
        *,
        vocabulary: Iterable[object] | None = None,
        alpha: object = None,
        normalize: Literal["rows", "factors"] | None = None,
    ) -> None:
        one_of("normalize", normalize, (None, "rows", "factors"))
        documents, terms = (_labels.axis_labels(counts, axis) for axis in (0, 1))
        theta_documents, theta_topics = (_labels.axis_labels(theta, axis) for axis in (0, 1))
        topics, phi_terms = (_labels.axis_labels(phi, axis) for axis in (0, 1))
        counts = as_counts(counts, "counts")
        theta, phi = as_matrix(theta, "theta"), as_matrix(phi, "phi")

        given = _as_vocabulary(vocabulary)
        terms = _labels.names(terms) or given or terms
        phi_terms = _labels.names(phi_terms) or given or phi_terms
        by_label = bool(_labels.names(terms) and _labels.names(phi_terms))
        _check_shapes(counts.shape, theta.shape, phi.shape, same_terms=not by_label)
        for labels, matrix, name in ((terms, counts, "counts"), (phi_terms, phi, "phi")):
            if labels is not None and len(labels) != matrix.shape[1]:
                raise InputError(
                    f"vocabulary has {len(labels):,} terms, but {name} has {matrix.shape[1]:,} "
                    "columns. Give one term for each column."
                )

        notes, unknown_tokens = Notes(), 0.0
        sides = ("the rows of counts", "the rows of theta")
        theta = theta[_labels.matching_order(documents, theta_documents, sides, notes)]
        sides = ("the rows of phi", "the columns of theta")
        theta = theta[:, _labels.matching_order(topics, theta_topics, sides, notes)]
        if terms and phi_terms and by_label and set(terms) != set(phi_terms):
            targets = _labels.term_positions(terms, phi_terms, "counts", notes)
            tidy = Rows.of(counts).tidy(Run.of())
            counts, unknown_tokens = _labels.move_columns(tidy, targets, len(phi_terms))
            terms = phi_terms
        sides = ("the columns of counts", "the columns of phi")
        phi = phi[:, _labels.matching_order(terms, phi_terms, sides, notes)]

        if normalize == "factors":
            theta, phi = weigh_topics(theta, row_sums(phi)), normalize_rows(phi)
        elif normalize == "rows":
            theta, phi = normalize_rows(theta), normalize_rows(phi)
        self._set(
            counts=counts,
            theta=theta,
            phi=phi,
            vocabulary=_labels.names(terms) or _labels.names(phi_terms) or given,
            alpha=None if alpha is None else as_prior(alpha, "alpha", len(phi)),
            _kind="stored",
            _notes=notes.is_warning,
            _unknown_tokens=unknown_tokens,
            _document_labels=_labels.names(documents) or _labels.names(theta_documents),
            _topic_labels=_labels.names(topics) or _labels.names(theta_topics),
        )

    def __repr__(self) -> str:
        (n_documents, n_terms), n_topics = self.counts.shape, len(self.phi)
        return f"<Fit: {n_documents:,} documents, {n_terms:,} terms, {n_topics:,} topics>"


def as_prior(value: object, name: str, size: int) -> Floats:
    """A Dirichlet prior as a vector, from a vector or a number."""
    prior = as_numbers(value, name).astype(np.float64)
    if prior.shape not in ((), (size,)):
        raise InputError(
            f"{name} must be a number or {size:,} numbers; its shape is {prior.shape}."
        )
    if not (((prior >= 0) & (prior <= 1e100)).all() and prior.any()):
        raise InputError(f"{name} must be finite and positive, but holds {prior.min()}.")
    return np.full(size, prior)


def _as_vocabulary(vocabulary: Iterable[object] | None) -> Labels | None:
    if vocabulary is None:
        return None
    is_flat = np.iterable(vocabulary) and getattr(vocabulary, "ndim", 1) == 1
    if isinstance(vocabulary, str | bytes | Mapping | set) or not is_flat:
        raise InputError(
            f"vocabulary must list the terms in column order, not be a {type(vocabulary).__name__}."
        )
    terms = _labels.as_labels(vocabulary)
    if not terms:
        raise InputError("vocabulary is empty. Give one term for each column, or leave it out.")
    _labels.require_distinct(terms, "vocabulary")
    return terms


def _check_shapes(
    counts: tuple[int, ...], theta: tuple[int, ...], phi: tuple[int, ...], same_terms: bool
) -> None:
    def agree(counts: tuple[int, ...], theta: tuple[int, ...], phi: tuple[int, ...]) -> bool:
        return theta == (counts[0], phi[0]) and (counts[1] == phi[1] or not same_terms)

    if agree(counts, theta, phi):
        if 0 in phi:
            raise InputError(f"phi needs at least one topic and one term; its shape is {phi}.")
        return
    remedies = {
        "phi looks transposed": agree(counts, theta, phi[::-1]),
        "theta looks transposed": agree(counts, theta[::-1], phi),
        "counts looks transposed": agree(counts[::-1], theta, phi),
        "theta and phi look transposed": agree(counts, theta[::-1], phi[::-1]),
        "theta and phi look swapped": agree(counts, phi, theta),
        "counts and theta differ in their documents": counts[0] != theta[0],
        "theta and phi differ in their topics": theta[1] != phi[0],
        "counts and phi differ in their terms": True,
    }
    raise InputError(
        f"counts {counts}, theta {theta} and phi {phi} must be documents × terms, documents × "
        f"topics and topics × terms: {next(text for text, fits in remedies.items() if fits)}."
    )
