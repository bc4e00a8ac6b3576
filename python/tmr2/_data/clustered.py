"""The counts, Θ and Φ of a `Fit`, from a user's counts and clusters."""

import reprlib
import sys
from typing import Any

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError, no_documents
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.aligned import Aligned, counted, settled
from tmr2._data.arrays import Csr, Matrix, as_counts, as_weights
from tmr2._data.axis import Axis, Order, named
from tmr2._data.columns import terms_in
from tmr2._data.corpus import Bags, Texts, index_of, is_matrix, listed, peek
from tmr2._data.foreign import as_frame, is_frame, is_missing, plain
from tmr2._data.labels import Labels, require_distinct
from tmr2._data.left_out import LeftOut
from tmr2._data.pairing import Side, pair
from tmr2._data.per_document import as_series
from tmr2._data.pooling import one_hot, pool, shares_of
from tmr2._data.rows import Rows
from tmr2._data.shares import normalize_rows, row_sums
from tmr2._data.table import Table, as_table, without_ids

# Among fewer documents, a term's counts can look like a column of ids by chance.
_FEWEST_FOR_IDS = 20


def pooled(counts: Any, labels: Any, vocabulary: Labels | None, notes: Notes) -> Aligned:
    words, terms, left_out = _words(counts, vocabulary, notes)
    matrix, members = Rows.of(words.values).tidy(Run.of()), _members(labels, notes)
    if not matrix.shape[0]:
        raise no_documents()
    if members.values.shape[0] != matrix.shape[0]:
        raise InputError(
            f"labels covers {members.values.shape[0]:,} documents, but counts has "
            f"{matrix.shape[0]:,}. Give each document a label, or a row of memberships."
        )

    def arranged(documents: Order) -> tuple[Matrix, Matrix]:
        phi = pool(members.values[documents], matrix)
        return as_weights(shares_of(members.values[documents], phi), "theta"), as_weights(
            phi, "phi"
        )

    of_counts = Side("the rows of counts", words.rows, words.is_array)
    of_labels = Side("the rows of labels", members.rows, members.is_array)
    (order,) = settled([pair(of_counts, of_labels, notes)], matrix, arranged, notes)
    documents = named(words.rows) or named(members.rows and members.rows[order])
    return Aligned(matrix, *arranged(order), documents, named(members.columns), terms, left_out)


def _words(
    counts: Any, vocabulary: Labels | None, notes: Notes
) -> tuple[Table[Csr], Labels | None, LeftOut]:
    n_terms, index = len(vocabulary or ()), None
    if not (vocabulary or is_matrix(counts)):
        index, counts = index_of(counts), listed(counts)
        n_terms, vocabulary = _terms_used(counts)
    words, left_out = counted(counts, n_terms, vocabulary)
    words = words._replace(rows=words.rows or index)
    if vocabulary or words.values.shape[0] >= _FEWEST_FOR_IDS:
        width = n_terms or words.values.shape[1] - 1
        words = without_ids(words, "counts", notes, width=width, columns=vocabulary)
    terms = terms_in(words.columns, vocabulary) or vocabulary
    if terms:
        require_distinct(terms, "the columns of counts")
        if len(terms) != words.values.shape[1] or set(terms) != set(vocabulary or terms):
            raise InputError(
                f"vocabulary, {reprlib.repr(vocabulary)}, does not list the "
                f"{words.values.shape[1]:,} terms that are the columns of counts."
            )
    return words, terms, left_out


def _terms_used(documents: list[Any]) -> tuple[int, Labels | None]:
    """How many there are, and which, since no Φ tells."""
    match peek(iter(documents)):
        case Texts():
            lists = (d for d in documents if np.iterable(d) and not isinstance(d, str | bytes))
            terms = sorted({word for tokens in lists for word in tokens if isinstance(word, str)})
            if not terms:
                raise InputError("counts holds raw strings. Count them, or pass lists of tokens.")
            return len(terms), tuple(terms)
        case Bags():
            _, ids, _ = core.read_bags(iter(documents), 0, sys.maxsize, sys.maxsize)
            return int(ids.max(initial=0)) + 1, None
        case _:
            return 0, None


def _members(labels: Any, notes: Notes) -> Table[Csr]:
    """Documents × clusters, with rows that sum to one."""
    labels = as_frame(labels) if is_frame(labels) else plain(labels, "labels")
    shape = getattr(labels, "shape", ())
    if shape[1:] == (1,) and is_frame(labels):
        labels = labels.iloc[:, 0]
    elif shape[1:] == (1,) and isinstance(labels, np.ndarray):
        labels = np.asarray(labels)[:, 0]
    elif len(shape) == 2 or (isinstance(labels, list | tuple) and any(map(_is_row, labels[:1]))):
        return _memberships(as_table(labels, "labels", as_counts), notes)
    return _by_label(labels)


def _is_row(value: object) -> bool:
    """Other tuples are labels of several levels."""
    has_shares = isinstance(value, tuple) and any(isinstance(part, float) for part in value)
    return has_shares or isinstance(value, list | np.ndarray)


def _by_label(labels: Any) -> Table[Csr]:
    import pandas as pd

    series = as_series(labels, "labels")
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub"
    for row, label in enumerate(() if is_plain else series):
        is_fraction = isinstance(label, float | np.floating) and not float(label).is_integer()
        if (
            is_fraction
            or is_missing(label)
            or label is pd.NaT
            or not pd.api.types.is_hashable(label)
        ):
            raise InputError(
                f"labels, row {row}: {reprlib.repr(label)} names no cluster. Give the documents "
                "that have none the label -1."
            )
    codes, clusters = pd.factorize(series.infer_objects(), sort=True)
    if clusters.dtype.kind == "f":
        clusters = clusters.astype(np.int64)  # as numpy.loadtxt leaves them, -1.0 is not -1
    members, index = one_hot(codes, np.arange(len(clusters))), index_of(labels)
    return Table(members, index, Axis(tuple(clusters.tolist())), is_array=index is None)


def _memberships(table: Table[Csr], notes: Notes) -> Table[Csr]:
    table = without_ids(table, "labels", notes, width=None)
    members = Rows.of(table.values, "labels").tidy(Run.of())
    if not members.nnz:
        raise InputError("labels gives no document a membership above zero.")
    if (abs(row_sums(members) - 1) > 0.01).any():
        notes.add(
            "The memberships of each document were scaled to sum to one. Larger ones must mean "
            "closer, unlike the distances of KMeans.transform."
        )
    return table._replace(values=normalize_rows(members))
