"""A topic model and its corpus as plain arrays."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError
from tmr2._base.notes import Note, Notes, as_notes, without_warning
from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._corpus.left_out import LeftOut, Tally, UnknownTokens, shared_words, tokens_by_document
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._corpus.vectorizers import VectorizerTerms, snapshot_of
from tmr2._fit.alignment import Aligned, Normalize, align
from tmr2._fit.batch import Kind, Topics, WholeBatch
from tmr2._fit.clusters import align_clusters
from tmr2._fit.description import Description, description_of, vectorizer_settings
from tmr2._fit.memberships import is_hard
from tmr2._fit.top_terms import copy_of_shown
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix, as_numbers
from tmr2._tables.foreign import as_native, is_series
from tmr2._tables.ids import index_of
from tmr2._tables.labels import Axis, Labels, as_labels, made_distinct, require_distinct
from tmr2._tables.pairing import Side, order_of
from tmr2._tables.per_document import n_numbered
from tmr2._tables.rows import Rows, ids_from
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics

_NORMALIZERS: dict[str | None, Normalize] = {
    None: lambda theta, phi: (theta, phi),
    "rows": lambda theta, phi: (normalize_rows(theta), normalize_rows(phi)),
    "factors": lambda theta, phi: (weigh_topics(theta, row_sums(phi)), normalize_rows(phi)),
}
_OF_MEMBERSHIPS = "topic shares, with the word probabilities that are likeliest for them"


class Fit(Versioned):
    """A topic model and its corpus as plain arrays. Every function accepts it as a model.

    Without a corpus, a `Fit` is scored on its own counts. With a corpus, it supplies Φ, α and the
    vocabulary, and Θ is inferred. It may share memory with its arguments, so their values are
    checked in each computation. Tables of pandas, polars and pyarrow are aligned by their labels.

    Parameters
    ----------
    counts : array-like, sparse matrix or table of shape (n_documents, n_terms)
        How often each document uses each term. Bags of words and token lists are counted.
    theta : array-like, sparse matrix or table of shape (n_documents, n_topics)
        Each document's topic shares, which sum to one.
    phi : array-like, sparse matrix or table of shape (n_topics, n_terms)
        Each topic's term probabilities, which sum to one.
    vocabulary : iterable of str, optional
        The terms, in the order of the columns.
    alpha : float or array-like of shape (n_topics,), optional
        The Dirichlet prior on Θ. The default is 0.2 / ``n_topics``, which predictive scores always
        use.
    normalize : {"rows", "factors"}, optional
        ``"rows"`` if ``theta`` and ``phi`` are tables of counts, and ``"factors"`` if they are
        the W and H of a factorisation such as NMF.

    Attributes
    ----------
    counts : scipy.sparse.csr_array of shape (n_documents, n_terms)
        The document-term counts.
    theta : numpy.ndarray of shape (n_documents, n_topics)
        The topic shares, Θ. A sparse Θ is made dense when this attribute is first read.
    phi : numpy.ndarray of shape (n_topics, n_terms)
        The term probabilities, Φ. A sparse Φ is made dense when this attribute is first read.
    vocabulary : tuple of str or None
        The terms, if they are known.
    alpha : numpy.ndarray of shape (n_topics,) or None
        The prior on Θ, if it is known.

    Examples
    --------
    >>> import tmr2
    >>> counts = [[9, 3, 0], [1, 2, 8], [5, 2, 4]]
    >>> theta = [[1.0, 0.0], [0.1, 0.9], [0.5, 0.5]]
    >>> phi = [[0.75, 0.25, 0.0], [0.0, 0.2, 0.8]]
    >>> round(tmr2.score(tmr2.Fit(counts, theta, phi)), 3)
    0.981
    """

    counts: Csr
    vocabulary: Labels | None
    alpha: Floats | None
    # The fields below are pickled, so they are plain values. Other modules use `as_batch`.
    _sparse_theta: Csr  # replaces `theta` until that attribute is read
    _sparse_phi: Csr
    _kind: Kind = "stored"
    _notes: tuple[Note, ...]
    _left_out: dict[str, float]
    _unknown: tuple[Floats, dict[str, float]] | None = None  # tokens by document, and by word
    _document_labels: tuple[Hashable, ...] | None
    _document_levels: tuple[Hashable, ...] = (None,)  # the names of those labels
    _is_numbered: bool = False
    _topic_labels: tuple[Hashable, ...] | None
    _n_groups: int = 1  # the number of slices, under the name that stored fits have
    _shown: Csr | None = None  # as in `Topics`
    _description: Description | None = None
    _vectorizer: object = None  # a scikit-learn vectorizer that counts raw texts
    _counter: KeptCounter | None = None  # lets a result of `improve` count like its model
    _is_own_fit: bool = False  # whether tmr2 fitted these topics, and so can refit them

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
        arrays = align((counts, theta, phi), terms, _NORMALIZERS[normalize], notes)
        prior = None if alpha is None else as_prior(alpha, "alpha", arrays.phi.shape[0])
        if prior is not None and is_series(alpha):
            sides = Side("the topics", arrays.topics), Side("the values of alpha", index_of(alpha))
            prior = prior[order_of(*sides, notes, are_topics=True)]
        self._keep(arrays, prior, notes)
        self._set(_is_numbered=n_numbered(counts) > 0)

    @classmethod
    def from_clusters(
        cls,
        counts: Any,
        labels: Any,
        *,
        vocabulary: Iterable[object] | None = None,
        vectorizer: object = None,
        threads: int | None = None,
    ) -> Self:
        """Turn a clustering, or any model that gives only topic shares, into a topic model.

        Φ is the maximum-likelihood estimate for the given Θ. For hard labels, that is each
        cluster's pooled counts. A score therefore evaluates the labels or shares, and not the words
        that the model itself would show. R² on these same documents is biased upward, so compare
        models by predictive R².

        Parameters
        ----------
        counts : array-like, sparse matrix or table of shape (n_documents, n_terms)
            How often each document uses each term. Bags of words and token lists are counted, and
            so are raw strings if there is a ``vectorizer``.
        labels : array-like of shape (n_documents,) or (n_documents, n_clusters)
            Each document's cluster label, or its memberships. A label becomes the name of a topic,
            and -1 marks outliers. Tables and Series are aligned by their labels.
        vocabulary : iterable of str, optional
            The terms, in the order of the columns. For token lists, the default is all distinct
            tokens.
        vectorizer : sklearn.feature_extraction.text.CountVectorizer, optional
            The vectorizer that counts these texts, and any texts that are scored with the result
            later. The result keeps a copy, which is fitted to these texts unless the vectorizer is
            already fitted.
        threads : int, optional
            The number of threads to use. The default is all cores. The result does not depend on
            it.

        Returns
        -------
        Fit
            The model. Its Θ and Φ are stored as sparse matrices where possible.

        Examples
        --------
        >>> import tmr2
        >>> documents = [["bat", "ball"], ["ball", "ball"], ["vote", "poll"]]
        >>> fit = tmr2.Fit.from_clusters(documents, ["sport", "sport", "politics"])
        >>> fit.vocabulary, fit.phi.tolist()
        (('ball', 'bat', 'poll', 'vote'), [[0.0, 0.0, 0.5, 0.5], [0.75, 0.25, 0.0, 0.0]])
        """
        run, fit = Run.of(threads), cls.__new__(cls)
        terms = _as_vocabulary(vocabulary, run.notes)
        clusters = align_clusters(counts, labels, terms, vectorizer, run)
        fit._keep(clusters.arrays, None, run.notes)
        name = "clusters, pooled from counts" if clusters.is_hard else _OF_MEMBERSHIPS
        settings = {} if vectorizer is None else vectorizer_settings(vectorizer)
        fit._set(
            _description=description_of(name, settings),
            _is_numbered=n_numbered(counts) > 0,
            _vectorizer=clusters.vectorizer,
        )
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
        """Prepare this fit for pyLDAvis. This needs the ``pyldavis`` extra.

        Returns
        -------
        pyLDAvis.PreparedData
            The input of ``pyLDAvis.display`` and ``pyLDAvis.save_html``. The topics keep their
            order, and pyLDAvis numbers them from 1.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, seed=0)
        >>> fit.to_pyldavis().topic_order
        [1, 2, 3]
        """
        from tmr2._fit.pyldavis import prepared

        return prepared(as_batch(self, Run.of()))

    def __repr__(self) -> str:
        (n_documents, n_terms), n_topics = self.counts.shape, self._array("phi").shape[0]
        return f"<Fit: {n_documents:,} documents, {n_terms:,} terms, {n_topics:,} topics>"

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        if isinstance(notes := fields["_notes"], dict):  # maps each text to whether it warned
            fields["_notes"] = as_notes(notes, [text for text in notes if notes[text]])
        if version == 1:
            fields["_left_out"] = {"unknown": fields.pop("_unknown_tokens")}
        if version == 5 and fields.get("_unknown"):  # it also kept words of single documents
            by_document, words = fields["_unknown"]
            fields["_unknown"] = by_document, {word: n for word, n in words.items() if n != 1}

    def _keep(self, arrays: Aligned, alpha: Floats | None, notes: Notes) -> None:
        details, documents = arrays.left_out.details, arrays.documents
        n_documents = arrays.theta.shape[0]
        self._set(
            counts=arrays.counts,
            vocabulary=arrays.vocabulary,
            alpha=alpha,
            _notes=tuple(notes),
            _left_out=arrays.left_out.totals,
            _document_labels=documents and documents.values,
            _document_levels=documents.level_names if documents else (None,),
            _topic_labels=arrays.topics and arrays.topics.values,
            _unknown=(tokens_by_document(details, n_documents), shared_words(details))
            if details
            else None,
        )
        for name, matrix in (("theta", arrays.theta), ("phi", arrays.phi)):
            self._set(**{f"_sparse_{name}" if isinstance(matrix, Csr) else name: matrix})

    def _array(self, name: Literal["theta", "phi"]) -> Matrix:
        """Return Θ or Φ.

        A dense array that the user has read takes priority, as it may be edited.
        """
        matrix: Matrix = vars(self)[name if name in vars(self) else f"_sparse_{name}"]
        return matrix


class HasFit(Versioned):
    """A result that can be passed as a model, in which case its `Fit` is used."""

    fit: Fit


def fit_in(model: object) -> object:
    return model.fit if isinstance(model, HasFit) else model


def as_fit(batch: WholeBatch, notes: Notes, description: Description) -> Fit:
    """Convert a batch to a `Fit`, for users."""
    topics, fit = batch.topics, Fit.__new__(Fit)
    topic_labels = Axis(topics.labels) if topics.labels else None
    labelled = batch.labels, topic_labels, topics.terms.vocabulary, batch.left_out
    alpha = None if topics.alpha is None else as_prior(topics.alpha, "alpha", topics.phi.shape[0])
    fit._keep(Aligned(batch.counts, batch.theta, topics.phi, *labelled), alpha, notes)
    fit._set(
        _kind=batch.kind,
        _is_numbered=batch.is_numbered,
        _n_groups=topics.n_slices,
        _shown=copy_of_shown(topics),
        _description=description,
    )
    if type(topics.terms) is VectorizerTerms:  # a pipeline may have further steps
        fit._set(_vectorizer=snapshot_of(topics.terms.vectorizer))
    return fit


def as_batch(fit: Fit, run: Run, first_row: int = 0) -> WholeBatch:
    """Convert a `Fit` to a batch without copying, and add its notes to the run."""
    run.notes.include(fit._notes)
    theta = fit._array("theta")
    rows = Rows.of(fit.counts, ids=ids_from(first_row, theta.shape[0]))
    if rows.n_documents != theta.shape[0]:
        raise InputError("the Fit's counts or theta were resized. Make a new Fit from them.")
    details: tuple[UnknownTokens, ...] = ()
    if fit._unknown:
        by_document, words = fit._unknown
        details = (UnknownTokens(first_row, by_document, partial(Tally.of_shared, words)),)
    left_out = LeftOut(**fit._left_out, details=details)
    labels = Axis(fit._document_labels, fit._document_levels) if fit._document_labels else None
    return WholeBatch(rows, theta, topics_of(fit), fit._kind, left_out, labels, fit._is_numbered)


def topics_of(fit: Fit) -> Topics:
    phi = fit._array("phi")
    terms = Terms(fit, phi.shape[1], fit.vocabulary)
    if fit._vectorizer is not None:
        terms = VectorizerTerms(fit, fit._vectorizer)
    labels = fit._topic_labels and made_distinct(fit._topic_labels)
    return Topics(terms, phi, fit.alpha, labels, n_slices=fit._n_groups, shown=fit._shown)


def is_of_memberships(fit: Fit) -> bool:
    """Return whether a Fit's Φ was estimated from its Θ and counts alone."""
    is_named = describe_fit(fit)["model"] == _OF_MEMBERSHIPS
    return is_named or Notes(fit._notes).has("judged-by-theta") or is_hard(fit._array("theta"))


def describe_fit(fit: Fit) -> Description:
    return fit._description or description_of("", {"alpha": fit.alpha})


def with_origin(fit: Fit, notes: Iterable[Note], description: Description | None = None) -> Fit:
    """Add a reader's notes and description to a new `Fit`. Results repeat the notes silently."""
    fit._set(
        _notes=tuple(Notes([*map(without_warning, notes), *fit._notes])), _description=description
    )
    return fit


def as_prior(value: object, name: str, size: int) -> Floats:
    """Convert a number or a vector to a Dirichlet prior with ``size`` entries."""
    prior = as_numbers(value, name).astype(np.float64)
    if prior.shape not in ((), (size,)):
        raise InputError(
            f"{name} must be a number or {size:,} numbers; its shape is {prior.shape}."
        )
    is_valid = (prior >= 0) & (prior <= 1e100) & prior.any()
    if not is_valid.all():
        raise InputError(
            f"{name} must be positive and at most 1e+100, but holds {prior[~is_valid][0]}."
        )
    return np.full(size, prior)


def _as_vocabulary(vocabulary: Iterable[object] | None, notes: Notes) -> Labels | None:
    if vocabulary is None:
        return None
    is_flat = np.iterable(vocabulary) and getattr(vocabulary, "ndim", 1) == 1
    if isinstance(vocabulary, str | bytes | Mapping | set) or not is_flat:
        raise InputError(
            "vocabulary must be a list of the terms in column order, not a "
            f"{type(vocabulary).__name__}."
        )
    terms = as_labels(as_native(vocabulary, "vocabulary"))
    if not terms:
        raise InputError("vocabulary is empty. Give one term for each column, or leave it out.")
    require_distinct(terms, "vocabulary")
    if is_series(vocabulary):
        listed = Side("the terms of vocabulary", index_of(vocabulary))
        order_of(Side("the columns", None, is_array=True), listed, notes)  # warns if shuffled
    return terms
