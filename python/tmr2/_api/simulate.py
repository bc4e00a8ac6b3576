"""Simulate corpora from a topic model."""

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import random_seed, real_number, require_memory, whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._fit.fit import Fit, as_prior
from tmr2._tables.arrays import Csr, Floats, as_matrix, as_numbers
from tmr2._tables.foreign import is_series
from tmr2._tables.labels import named
from tmr2._tables.pairing import Side, order_of
from tmr2._tables.per_document import PerDocument, keys_of, n_numbered
from tmr2._tables.rows import csr_of
from tmr2._tables.table import as_table

_MAX_LENGTH = 2_000_000_000


@with_shared_parameters
def simulate(
    *,
    n_documents: int = 2000,
    n_terms: int = 5000,
    n_topics: int = 50,
    length: object = 500,
    alpha: object = None,
    beta: object = None,
    concentration: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Fit:
    """Draw a corpus from LDA, together with its true Θ and Φ.

    The defaults are those of the figures in the paper that introduced R² for topic models.

    Parameters
    ----------
    n_documents : int, default 2000
        The number of documents.
    n_terms : int, default 5000
        The size of the vocabulary.
    n_topics : int, default 50
        The number of topics.
    length : float or array-like of shape (n_documents,), default 500
        The mean of Poisson document lengths, or the length of each document.
    alpha : float or array-like of shape (n_topics,), optional
        The prior on Θ. The default is ``5 / n_topics``.
    beta : float or array-like of shape (n_terms,), optional
        The prior on Φ. The default is ``zipf_prior(n_terms)``.
    concentration : float, optional
        Makes words repeat within a document, as in real text. Lower values give more repetition.
        Each document then draws its words from its own Dirichlet(concentration · θΦ).
    seed : int, optional
        The same seed gives the same corpus. By default, each call draws a new corpus.
    $threads

    Returns
    -------
    Fit
        The counts, with the Θ and Φ that they were drawn from.

    Examples
    --------
    >>> import tmr2
    >>> tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, seed=0)
    <Fit: 200 documents, 300 terms, 5 topics>
    """
    run, seed = Run.of(threads), random_seed(seed)
    n_documents = whole_number("n_documents", n_documents)
    n_terms, n_topics = whole_number("n_terms", n_terms), whole_number("n_topics", n_topics)
    if isinstance(length, int | float | np.number):
        lengths, mean = None, real_number("length", length, 1e-9, _MAX_LENGTH)
    else:
        lengths = _as_lengths(length, n_documents, "length")
        mean = float(np.minimum(lengths, n_terms).mean())
    _require_room(n_documents, n_topics, n_terms, n_documents * min(mean, n_terms))

    alpha = _as_shapes(5 / n_topics if alpha is None else alpha, "alpha", n_topics)
    beta = _as_shapes(zipf_prior(n_terms) if beta is None else beta, "beta", n_terms)
    theta, phi = core.draw_model(alpha, beta, n_documents, seed, run)
    if lengths is None:
        lengths = core.draw_lengths(mean, n_documents, seed, run)
    return Fit(_draw(theta, phi, lengths, concentration, seed, run), theta, phi, alpha=alpha)


@with_shared_parameters
def sample(
    theta: object,
    phi: object,
    lengths: object,
    *,
    concentration: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Csr:
    """Draw counts from a given Θ and Φ.

    Parameters
    ----------
    theta : array-like of shape (n_documents, n_topics)
        Each document's topic shares.
    phi : array-like of shape (n_topics, n_terms)
        Each topic's term probabilities.
    lengths : int or array-like of shape (n_documents,)
        The number of tokens in a document: one number for all documents, or one per document.
    concentration : float, optional
        Makes words repeat within a document, as in real text. Lower values give more repetition.
        Each document then draws its words from its own Dirichlet(concentration · θΦ).
    seed : int, optional
        The same seed gives the same corpus. By default, each call draws a new corpus.
    $threads

    Returns
    -------
    scipy.sparse.csr_array of shape (n_documents, n_terms)
        The counts.

    Examples
    --------
    >>> import tmr2
    >>> phi = [[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]]
    >>> tmr2.sample([[1.0, 0.0], [0.0, 1.0]], phi, lengths=10, seed=0).toarray().tolist()
    [[5, 5, 0], [0, 0, 10]]
    """
    run, seed = Run.of(threads), random_seed(seed)
    by_document, by_topic = as_table(theta, "theta", as_matrix), as_table(phi, "phi", as_matrix)
    shares, topics = by_document.values, by_topic.values
    (n_documents, n_topics), n_terms = shares.shape, topics.shape[1]
    if n_topics != len(topics):
        raise InputError(
            f"theta {shares.shape} and phi {topics.shape} must be documents × topics and topics × "
            "terms. One of them may be transposed."
        )
    rows = Side("the rows of phi", by_topic.rows, by_topic.is_array)
    columns = Side("the columns of theta", by_document.columns, by_document.is_array)
    shares = shares[:, order_of(rows, columns, run.notes, are_topics=True)]
    if is_series(lengths):
        keys = keys_of(named(by_document.rows), n_numbered(theta))
        lengths = PerDocument.listed("lengths", lengths).paired_with(keys, run.notes).values
    run.notes.emit()
    lengths = _as_lengths(lengths, n_documents, "lengths")
    _require_room(n_documents, n_topics, n_terms, float(np.minimum(lengths, n_terms).sum()))
    return _draw(shares, topics, lengths, concentration, seed, run)


def zipf_prior(n_terms: int, *, total: float | None = None, exponent: float = 1.0) -> Floats:
    """Make a prior β on terms under which simulated text follows Zipf's law.

    Parameters
    ----------
    n_terms : int
        The size of the vocabulary.
    total : float, optional
        The sum of the prior. The default is ``0.01 * n_terms``.
    exponent : float, default 1.0
        The prior falls as ``rank ** -exponent``.

    Returns
    -------
    numpy.ndarray of shape (n_terms,)
        The prior, for the ``beta`` of `simulate`.

    Examples
    --------
    >>> import tmr2
    >>> tmr2.zipf_prior(3, total=11).round(2).tolist()
    [6.0, 3.0, 2.0]
    """
    n_terms = whole_number("n_terms", n_terms)
    total = 0.01 * n_terms if total is None else real_number("total", total, 1e-100, 1e100)
    exponent = real_number("exponent", exponent, 0)
    require_memory(16.0 * n_terms, f"a prior on {n_terms:,} terms")
    weights: Floats = np.arange(1.0, n_terms + 1) ** -exponent
    return weights * (total / float(weights.sum()))


def _draw(
    theta: Floats,
    phi: Floats,
    lengths: NDArray[np.uint32],
    concentration: float | None,
    seed: int,
    run: Run,
) -> Csr:
    if concentration is not None:
        concentration = real_number("concentration", concentration, 1e-100)
        # Each thread stores the tokens of the document that it is drawing.
        longest = np.sort(lengths)[-run.threads :]
        require_memory(4.0 * float(longest.sum()), "repeating words in documents of these lengths")
    return csr_of(core.draw_counts(theta, phi, lengths, concentration, seed, run), phi.shape[1])


def _as_shapes(value: object, name: str, size: int) -> Floats:
    shapes = as_prior(value, name, size)
    if shapes.min() < 1e-200:
        raise InputError(f"{name} must be positive, at least 1e-200, but holds {shapes.min()}.")
    return shapes


def _as_lengths(value: object, n_documents: int, name: str) -> NDArray[np.uint32]:
    lengths = as_numbers(value, name).astype(np.float64)
    if lengths.shape not in ((), (n_documents,)):
        raise InputError(
            f"{name} must give one length for each of the {n_documents:,} documents; its shape "
            f"is {lengths.shape}."
        )
    flat = lengths.ravel()
    bad = np.flatnonzero(~((flat >= 0) & (flat <= _MAX_LENGTH) & (flat == np.floor(flat))))
    if len(bad):
        raise InputError(
            f"{name}, row {bad[0]}: is {flat[bad[0]]}, but must be an integer from 0 to "
            f"{_MAX_LENGTH:,}."
        )
    require_memory(4.0 * n_documents, f"{n_documents:,} documents")
    return np.full(n_documents, lengths, dtype=np.uint32)


def _require_room(n_documents: int, n_topics: int, n_terms: int, n_entries: float) -> None:
    # The three summands are Θ with offsets, Φ with its alias tables, and the entries with spare
    # capacity.
    n_bytes = 8.0 * n_documents * (n_topics + 3) + 20.0 * n_terms * (n_topics + 4) + 24 * n_entries
    sizes = f"{n_documents:,} documents, {n_terms:,} terms and {n_topics:,} topics"
    require_memory(n_bytes, f"a corpus of {sizes}")
