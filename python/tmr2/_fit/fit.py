"""A topic model and its corpus as plain arrays."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.stored import State, Versioned, unpack
from tmr2._corpus.left_out import LeftOut, Tally, UnknownTokens, shared_words, tokens_by_document
from tmr2._fit.alignment import Aligned, Normalize, align
from tmr2._fit.batch import Kind
from tmr2._fit.clusters import align_clusters
from tmr2._fit.description import Description, description_of
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix, as_numbers
from tmr2._tables.foreign import is_series, plain
from tmr2._tables.ids import index_of
from tmr2._tables.labels import Axis, Labels, as_labels, require_distinct
from tmr2._tables.pairing import Side, order_of
from tmr2._tables.per_document import n_numbered
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics

_NORMALIZERS: dict[str | None, Normalize] = {
    None: lambda theta, phi: (theta, phi),
    "rows": lambda theta, phi: (normalize_rows(theta), normalize_rows(phi)),
    "factors": lambda theta, phi: (weigh_topics(theta, row_sums(phi)), normalize_rows(phi)),
}


class Fit(Versioned):
    """Counts, Θ and Φ from anywhere. A ``Fit`` goes wherever a model does.

    Alone, it scores its own counts. With a corpus, it supplies Φ, α and the vocabulary, and Θ is
    inferred. It may share the memory of its arguments; each computation checks their values.

    Args:
        counts: Documents × terms: sparse, dense or a table; or bags of words, or token lists.
            Tables of pandas, polars and pyarrow align by label.
        theta: Documents × topics, each row summing to one; dense or sparse.
        phi: Topics × terms, likewise. A sparse one is made dense only when ``fit.phi`` is read.
        vocabulary: The terms, in column order.
        alpha: The prior on Θ, a number or one for each topic. Inference uses 0.1 without it.
        normalize: ``"rows"`` if Θ and Φ are tables of counts, ``"factors"`` for NMF's W and H.
    """

    counts: Csr
    vocabulary: Labels | None
    alpha: Floats | None
    # In place of `theta` and `phi`, until someone asks for those.
    _sparse_theta: Csr
    _sparse_phi: Csr
    # What the adapter or the tables knew besides the arrays.
    _kind: Kind
    _notes: dict[str, bool]
    _left_out: dict[str, float]
    _unknown: tuple[Floats, dict[str, float]] | None = None  # by document, and by word
    _document_labels: tuple[Hashable, ...] | None
    _document_levels: tuple[Hashable, ...] = (None,)  # their names
    _is_numbered: bool = False  # whether pandas numbered the documents, beside any labels
    _topic_labels: tuple[Hashable, ...] | None
    _n_groups: int = 1  # as of `Topics`
    _description: Description | None = None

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
        one_of("normalize", normalize, _NORMALIZERS)
        notes = Notes()
        terms = _as_vocabulary(vocabulary, notes)
        found = align((counts, theta, phi), terms, _NORMALIZERS[normalize], notes)
        prior = None if alpha is None else as_prior(alpha, "alpha", found.phi.shape[0])
        if prior is not None and is_series(alpha):
            sides = Side("the topics", found.topics), Side("the values of alpha", index_of(alpha))
            prior = prior[order_of(*sides, notes, are_topics=True)]
        self._keep(found, prior, notes)
        self._set(_is_numbered=n_numbered(counts) > 0)

    @classmethod
    def from_clusters(
        cls, counts: Any, labels: Any, *, vocabulary: Iterable[object] | None = None
    ) -> Self:
        """Any clustering as a topic model. Each topic is pooled from its documents' counts.

        Pooling flatters these documents, so compare it with other models by predictive R².

        Args:
            counts: As for ``Fit``.
            labels: The cluster of each document, which becomes its topic's name; -1 is the bin of
                outliers. Or memberships, documents × clusters. Tables and Series align by label.
            vocabulary: The terms, in column order. For token lists it is by default all of theirs.
        """
        notes, fit = Notes(), cls.__new__(cls)
        fit._keep(
            align_clusters(counts, labels, _as_vocabulary(vocabulary, notes), notes), None, notes
        )
        fit._set(_description=description_of("clusters, pooled from counts", {}))
        fit._set(_is_numbered=n_numbered(counts) > 0)
        return fit

    @cached_property
    def theta(self) -> Floats:
        """Documents × topics, as a dense array."""
        return as_matrix(self._sparse_theta, "theta")

    @cached_property
    def phi(self) -> Floats:
        """Topics × terms, as a dense array."""
        return as_matrix(self._sparse_phi, "phi")

    def to_pyldavis(self) -> Any:
        """pyLDAvis's ``PreparedData``, for ``pyLDAvis.display`` or ``pyLDAvis.save_html``.

        The topics keep their order, and pyLDAvis numbers them from 1. It needs the extra
        ``pyldavis``.
        """
        from tmr2._fit.pyldavis import prepared

        terms = self.vocabulary or as_labels(range(self._phi.shape[1]))
        theta, phi = as_matrix(self._theta, "theta"), as_matrix(self._phi, "phi")
        return prepared(Rows.of(self.counts), theta, phi, terms)

    def __setstate__(self, state: State) -> None:
        fields = unpack(state)
        if "_unknown_tokens" in fields:  # formats 1 and 2
            fields["_left_out"] = {"unknown": fields.pop("_unknown_tokens")}
        self._set(**fields)

    def _keep(self, found: Aligned, alpha: Floats | None, notes: Notes) -> None:
        self._set(
            counts=found.counts,
            vocabulary=found.vocabulary,
            alpha=alpha,
            _kind="stored",
            _notes=notes.is_warning,
        )
        self._hold("theta", found.theta)
        self._hold("phi", found.phi)
        self._describe(found.left_out, found.documents, found.topics)

    def _hold(self, name: str, matrix: Matrix) -> None:
        vars(self).pop(name, None)
        vars(self).pop(f"_sparse_{name}", None)
        self._set(**{f"_sparse_{name}" if isinstance(matrix, Csr) else name: matrix})

    # Once a dense array was handed out, it is the one that counts, since it may have been changed.

    @property
    def _theta(self) -> Matrix:
        return self.theta if "theta" in vars(self) else self._sparse_theta

    @property
    def _phi(self) -> Matrix:
        return self.phi if "phi" in vars(self) else self._sparse_phi

    def _describe(self, left_out: LeftOut, documents: Axis | None, topics: Axis | None) -> None:
        """As plain values, so that a pickle names no private class."""
        details, n_documents = left_out.details, self._theta.shape[0]
        self._set(
            _left_out=left_out.totals,
            _unknown=(tokens_by_document(details, n_documents), shared_words(details))
            if details
            else None,
            _document_labels=documents and documents.values,
            _document_levels=documents.level_names if documents else (None,),
            _topic_labels=topics and topics.values,
        )

    def _left_out_from(self, first_row: int) -> LeftOut:
        if not self._unknown:
            return LeftOut(**self._left_out, details=())
        by_document, words = self._unknown
        unknown = UnknownTokens(first_row, by_document, partial(Tally.of_kept, words))
        return LeftOut(**self._left_out, details=(unknown,))

    @property
    def _documents(self) -> Axis | None:
        return Axis(self._document_labels, self._document_levels) if self._document_labels else None

    def __repr__(self) -> str:
        (n_documents, n_terms), n_topics = self.counts.shape, self._phi.shape[0]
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


def _as_vocabulary(vocabulary: Iterable[object] | None, notes: Notes) -> Labels | None:
    if vocabulary is None:
        return None
    is_flat = np.iterable(vocabulary) and getattr(vocabulary, "ndim", 1) == 1
    if isinstance(vocabulary, str | bytes | Mapping | set) or not is_flat:
        raise InputError(
            f"vocabulary must list the terms in column order, not be a {type(vocabulary).__name__}."
        )
    terms = as_labels(plain(vocabulary, "vocabulary"))
    if not terms:
        raise InputError("vocabulary is empty. Give one term for each column, or leave it out.")
    require_distinct(terms, "vocabulary")
    if is_series(vocabulary):
        listed = Side("the terms of vocabulary", index_of(vocabulary))
        order_of(Side("the columns", None, is_array=True), listed, notes)  # warns if shuffled
    return terms
