"""Align the counts, Θ and Φ of a `Fit` on one order of documents, topics and terms."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

from tmr2._base import core
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.columns import (
    ids_in,
    move_columns,
    note_absent_terms,
    term_positions,
    terms_in,
    unknown_in,
)
from tmr2._corpus.forms import CountMatrix, Texts, is_matrix, parse
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.terms import Terms
from tmr2._tables.arrays import Csr, Matrix, as_counts, as_weights, for_core
from tmr2._tables.labels import Axis, Labels, Order, as_labels, named
from tmr2._tables.pairing import BY_POSITION, Pairing, Side, pair
from tmr2._tables.rows import Rows
from tmr2._tables.table import Table, as_table, ids_of_theta, spelt_like_terms, without_ids

# A function that normalises the given Θ and Φ to shares.
Normalize: TypeAlias = Callable[[Matrix, Matrix], tuple[Matrix, Matrix]]


class Aligned(NamedTuple):
    counts: Csr
    theta: Matrix
    phi: Matrix
    documents: Axis | None
    topics: Axis | None
    vocabulary: Labels | None
    left_out: LeftOut


def align(
    given: tuple[Any, Any, Any], vocabulary: Labels | None, normalize: Normalize, notes: Notes
) -> Aligned:
    """Align the ``given`` counts, Θ and Φ by their labels, and check their shapes."""
    counts, theta, phi, left_out = _tables(*given, vocabulary, notes)
    terms, phi_terms = _terms(counts, phi, vocabulary)
    shapes = counts.values.shape, theta.values.shape, phi.values.shape
    _check_shapes(*shapes, same_terms=not (terms and phi_terms))
    for labels, shape, name in ((terms, shapes[0], "counts"), (phi_terms, shapes[2], "phi")):
        if labels is not None and len(labels) != shape[1]:
            raise InputError(
                f"vocabulary has {len(labels):,} terms, but {name} has {shape[1]:,} columns. Give "
                "one term for each column."
            )

    matrix = counts.values
    if terms and phi_terms and set(terms) != set(phi_terms):
        targets = term_positions(terms, phi_terms, "counts", notes)
        matrix = Rows.of(matrix).tidy(Run.of())
        if absent := note_absent_terms(matrix, targets, phi.values, "counts", notes):
            raise InputError(
                f"the terms that have no column in counts hold {absent:.0%} of the model's "
                "probability, so their columns seem to have been removed. Count the documents "
                "with the model's whole vocabulary. If those terms never occur, add columns of "
                "zeros for them."
            )
        unknown = unknown_in(matrix, terms, targets < 0, 0)
        left_out = LeftOut(unknown=float(unknown.by_document.sum()), details=(unknown,))
        matrix, terms = move_columns(matrix, targets, len(phi_terms)), phi_terms

    def sides(*both: tuple[str, Axis | None, Table[Any]], are_topics: bool = False) -> Pairing:
        first, second = (Side(f"the {part}", axis, table.is_array) for part, axis, table in both)
        return pair(first, second, notes, are_topics)

    def arranged(documents: Order, topics: Order, columns: Order) -> tuple[Matrix, Matrix]:
        shares, weights = cast(Any, theta.values), cast(Any, phi.values)  # both forms index alike
        return normalize(shares[documents][:, topics], weights[:, columns])

    pairings = [
        sides(("rows of counts", counts.rows, counts), ("rows of theta", theta.rows, theta)),
        sides(
            ("rows of phi", phi.rows, phi),
            ("columns of theta", theta.columns, theta),
            are_topics=True,
        ),
        sides(
            ("columns of counts", _axis(terms, counts), counts),
            ("columns of phi", _axis(phi_terms, phi), phi),
        ),
    ]
    documents, topics, columns = settle_doubts(pairings, matrix, arranged, notes)
    if phi_terms and not terms:
        terms = _texts(named(Axis(phi_terms)[columns]))
    return Aligned(
        matrix,
        *arranged(documents, topics, columns),
        named(counts.rows) or named(theta.rows and theta.rows[documents]),
        named(phi.rows) or named(theta.columns and theta.columns[topics]),
        terms,
        left_out,
    )


def _tables(
    counts: Any, theta: Any, phi: Any, vocabulary: Labels | None, notes: Notes
) -> tuple[Table[Csr], Table[Matrix], Table[Matrix], LeftOut]:
    """Convert the three inputs to tables, separate their ids, and count any raw documents."""
    shares, topics = as_table(theta, "theta", as_weights), as_table(phi, "phi", as_weights)
    topics = spelt_like_terms(topics, vocabulary, "phi", notes)
    topics = without_ids(topics, "phi", notes, width=None)
    n_topics, n_terms = topics.values.shape
    terms = vocabulary or _texts(named(topics.columns))
    counter = Terms(None, len(terms or ()) or n_terms, terms, "Fit")
    words, left_out = as_count_table(counts, counter, Run.of(), ids_of_theta(shares, n_topics))
    words = spelt_like_terms(words, terms, "counts", notes)

    rows, columns = named(topics.rows), _texts(named(words.columns)) or vocabulary
    shares = without_ids(
        shares, "theta", notes, width=n_topics, columns=_texts(rows), rows=named(words.rows)
    )
    if topics.rows is None and not (columns and topics.columns):
        # If Φ is not normalised, only its width can reveal a column of ids.
        width = len(vocabulary or ()) or words.values.shape[1]
        topics = without_ids(topics, "phi", notes, width=width, rows=named(shares.columns))
    known, width = _texts(named(topics.columns)) or vocabulary, topics.values.shape[1]
    words = without_ids(words, "counts", notes, width=width, columns=known, rows=named(shares.rows))
    return words, shares, topics, left_out


def _terms(
    counts: Table[Csr], phi: Table[Matrix], vocabulary: Labels | None
) -> tuple[Labels | None, Labels | None]:
    """Return the terms of the counts and of Φ. One table may show that the other has term ids."""
    own, n_terms = named(counts.columns), phi.values.shape[1]
    phi_terms = terms_in(phi.columns, vocabulary or _texts(own)) or vocabulary
    if not phi_terms and own and len(own) < n_terms and ids_in(own, n_terms) is not None:
        phi_terms = as_labels(range(n_terms))  # unused term ids have no column
    return terms_in(counts.columns, phi_terms) or vocabulary, phi_terms


def as_count_table(
    given: Any, terms: Terms, run: Run, known_ids: Axis | None = None
) -> tuple[Table[Csr], LeftOut]:
    """Convert counts in any form to a table. Bags of words and texts are counted first."""
    is_listed = hasattr(given, "__iter__") and not isinstance(given, str | bytes | dict | set)
    if not is_listed and not is_matrix(given):
        return as_table(given, "counts", as_counts), NOTHING
    corpus = parse(given, "counts", known_ids)
    if isinstance(corpus.form, CountMatrix):
        return corpus.form.table, NOTHING
    if not (chunks := list(terms.count(corpus, run))):
        return Table(Csr((0, terms.n_terms)), is_array=True), NOTHING
    whole, vocabulary = Chunk.join(chunks), terms.vocabulary
    columns = Axis(vocabulary) if vocabulary and isinstance(corpus.form, Texts) else None
    return Table(whole.counts, corpus.index, columns, is_array=True), whole.left_out


def settle_doubts(
    pairings: list[Pairing],
    counts: Csr,
    arranged: Callable[..., tuple[Matrix, Matrix]],
    notes: Notes,
) -> tuple[Order, ...]:
    """Choose the order of each pairing. If labels and positions disagree, the better fit wins.

    This is safe, because the wrong order fits no better than chance.
    """
    if not any(pairing.doubt for pairing in pairings):
        return tuple(pairing.order for pairing in pairings)

    def residual(orders: tuple[Order, ...]) -> float:
        (theta, phi), run = arranged(*orders), Run.of()
        try:
            kernel = core.Topics(for_core(phi, "phi"), run)
            return kernel.sums(Rows.of(counts), for_core(theta, "theta"), run)["residual"]
        except InputError:  # any computation on the Fit will raise it again
            return math.inf

    choices = ([order, BY_POSITION] if doubt else [order] for order, doubt in pairings)
    best = min(itertools.product(*choices), key=residual)
    for (_, doubt), order in zip(pairings, best, strict=True):
        if doubt:
            way = "position" if order is BY_POSITION else "number"
            notes.add("paired-by-fit", doubt=doubt, way=way)
    return best


def _axis(terms: Labels | None, table: Table[Any]) -> Axis | None:
    is_ordered = table.columns is None or table.columns.is_ordered
    return Axis(terms, is_ordered=is_ordered) if terms else None


def _texts(axis: Axis | None) -> Labels | None:
    return axis.texts if axis else None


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
        "counts and theta have different numbers of documents": counts[0] != theta[0],
        "theta and phi have different numbers of topics": theta[1] != phi[0],
        "counts and phi have different numbers of terms": True,
    }
    raise InputError(
        f"counts {counts}, theta {theta} and phi {phi} must be documents × terms, documents × "
        f"topics and topics × terms: {next(text for text, fits in remedies.items() if fits)}."
    )
