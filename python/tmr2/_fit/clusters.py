"""Convert a user's cluster labels or memberships, and their documents, to a `Fit`'s arrays."""

import re
import reprlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError, no_documents
from tmr2._base.run import Run
from tmr2._corpus.columns import move_columns, terms_in
from tmr2._corpus.forms import Bags, Texts, as_collected, is_matrix, only_column, peek, rereadable
from tmr2._corpus.left_out import LeftOut
from tmr2._corpus.terms import Terms
from tmr2._corpus.vectorizers import VectorizerTerms, fitted_to
from tmr2._fit.alignment import Aligned, as_count_table
from tmr2._fit.memberships import is_hard, likeliest_phi, one_hot, theta_of_members
from tmr2._tables.arrays import Csr, as_counts, as_weights
from tmr2._tables.foreign import as_frame, as_native, is_frame, is_missing, is_series
from tmr2._tables.ids import TOO_DISTINCT, index_of, split_ids
from tmr2._tables.labels import Axis, Labels, named, positions, require_distinct
from tmr2._tables.per_document import Keys, PerDocument, keys_of, n_numbered, warn_of_twins
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, row_sums
from tmr2._tables.table import Table, as_table, long_columns_of, text_columns, without_ids

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_CLUSTER_NAME = re.compile(r"(topic|cluster|label)s?([ ._]?id)?", re.IGNORECASE)


class AlignedClusters(NamedTuple):
    arrays: Aligned
    vectorizer: object  # a fitted copy of the user's vectorizer, or None
    is_hard: bool


def align_clusters(
    counts: Any, labels: Any, vocabulary: Labels | None, vectorizer: object, run: Run
) -> AlignedClusters:
    known_ids, notes = index_of(labels), run.notes
    corpus = only_column(as_collected(counts, "counts"), "counts", known_ids)
    counter = None
    if vectorizer is not None:
        if vocabulary:
            raise InputError("a vectorizer has its own terms, so leave out vocabulary=.")
        corpus = rereadable(corpus) if isinstance(corpus, Iterator) else corpus
        counter = VectorizerTerms(None, vectorizer := fitted_to(vectorizer, corpus))
        vocabulary = counter.vocabulary
    words, terms, left_out = _words(corpus, vocabulary, counter, known_ids, run)
    matrix = Rows.of(words.values).tidy(run)
    if counter and terms and terms != counter.texts:  # new texts will use this order
        matrix, terms = (
            move_columns(matrix, positions(terms, counter.texts), len(terms)),
            vocabulary,
        )
    keys = keys_of(named(words.rows), n_numbered(counts))
    if not matrix.shape[0]:
        raise no_documents()
    given, clusters = _members(labels, keys, run)
    members = given.paired_with(keys, notes).values
    if members.shape[0] != matrix.shape[0]:
        raise InputError(
            f"labels covers {members.shape[0]:,} documents, but counts has {matrix.shape[0]:,}. "
            "Give each document a label, or a row of memberships."
        )
    if is_series(members):
        members, clusters = _by_label(members)
        warn_of_twins(clusters.values, "clusters", notes)
    phi = likeliest_phi(members, matrix, run)
    theta = as_weights(theta_of_members(members, phi, matrix), "theta")
    documents = named(words.rows) if keys else named(next(iter(given.keys), None))
    labelled = documents, named(clusters), terms, left_out
    arrays = Aligned(matrix, theta, as_weights(phi, "phi"), *labelled)
    return AlignedClusters(arrays, vectorizer, is_hard(members))


def _words(
    counts: Any, vocabulary: Labels | None, counter: Terms | None, known_ids: Axis | None, run: Run
) -> tuple[Table[Csr], Labels | None, LeftOut]:
    n_terms, index, notes = len(vocabulary or ()), None, run.notes
    if not (vocabulary or is_matrix(counts)):
        index, counts = index_of(counts), rereadable(counts)
        n_terms, vocabulary = _terms_used(counts)
    words, left_out = as_count_table(
        counts, counter or Terms(None, n_terms, vocabulary, "Fit"), run
    )
    words = words._replace(rows=words.rows or index)
    if vocabulary or words.values.shape[0] >= TOO_DISTINCT:
        width = n_terms or words.values.shape[1] - 1
        words = without_ids(words, "counts", notes, width=width, columns=vocabulary, rows=known_ids)
    terms = terms_in(words.columns, vocabulary) or vocabulary
    if terms:
        require_distinct(terms, "the columns of counts")
        if len(terms) != words.values.shape[1] or set(terms) != set(vocabulary or terms):
            raise InputError(
                f"vocabulary, {reprlib.repr(vocabulary)}, does not match the "
                f"{words.values.shape[1]:,} terms that are the columns of counts."
            )
    return words, terms, left_out


def _terms_used(documents: list[Any]) -> tuple[int, Labels | None]:
    """Return the number of terms that the documents use and, for token lists, the terms."""
    match peek(iter(documents)):
        case Texts():
            lists = (d for d in documents if np.iterable(d) and not isinstance(d, str | bytes))
            terms = sorted({word for tokens in lists for word in tokens if isinstance(word, str)})
            if not terms:
                raise InputError(
                    "counts holds raw strings. Pass a vectorizer to count them, such as "
                    'vectorizer=CountVectorizer(stop_words="english"), or pass lists of tokens.'
                )
            return len(terms), tuple(terms)
        case Bags():
            _, ids, _ = core.read_bags(iter(documents), 0, sys.maxsize, sys.maxsize)
            return int(ids.max(initial=0)) + 1, None
        case _:
            return 0, None


def _members(given: Any, documents: Keys, run: Run) -> tuple[PerDocument, Axis | None]:
    """Read the clusters as a Series of labels, or as memberships with the clusters' names."""
    import pandas as pd

    labels, ids = as_native(given, "labels"), None
    if isinstance(labels, list | tuple) and labels and all(map(_is_column_cell, labels)):
        labels = [row[0] for row in labels]
    is_plain_array = isinstance(labels, np.ndarray) and not labels.dtype.names
    if is_plain_array and labels.shape[1:] in ((1,), (2,)):
        labels = pd.DataFrame(np.asarray(labels))  # two columns may be ids and clusters
    if is_frame(labels) and not long_columns_of(frame := as_frame(labels)):
        ids, labels = split_ids(frame, next(iter(documents), None))
        if (at := _column_of_clusters(labels)) is not None:
            others = [place for place in text_columns(labels) if place != at]
            ids = ids or Axis.of_levels(Axis(tuple(labels.iloc[:, place])) for place in others)
            return PerDocument.of_rows("labels", labels.iloc[:, at], ids, given), None
    has_rows = isinstance(labels, list | tuple) and any(map(_is_row, labels[:1]))
    if not has_rows and len(getattr(labels, "shape", ())) != 2:
        return PerDocument.listed("labels", labels), None
    table = _memberships(as_table(labels, "labels", as_counts), run)
    members = PerDocument.of_rows("labels", table.values, ids or named(table.rows), given)
    return members, table.columns


def _column_of_clusters(table: "DataFrame") -> int | None:
    """Find the only column, the only column named like clusters, or the only numeric column."""
    places = range(table.shape[1])
    by_name = [at for at in places if _CLUSTER_NAME.fullmatch(str(table.columns[at]))]
    numeric = sorted(set(places).difference(text_columns(table)))
    return next((columns[0] for columns in (places, by_name, numeric) if len(columns) == 1), None)


def _is_column_cell(value: object) -> bool:
    """Return whether this is a row with a single label, as from ``column.values.tolist()``."""
    return isinstance(value, list | np.ndarray) and np.ndim(value[:1]) == 1 == len(value)


def _is_row(value: object) -> bool:
    """Return whether this is a row of memberships.

    A tuple without floats is a multi-level label.
    """
    has_shares = isinstance(value, tuple) and any(isinstance(part, float) for part in value)
    return has_shares or isinstance(value, list | np.ndarray)


def _by_label(series: "Series[Any]") -> tuple[Csr, Axis]:
    import pandas as pd

    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub"
    for row, label in enumerate(() if is_plain else series):
        is_fraction = isinstance(label, float | np.floating) and not float(label).is_integer()
        if is_fraction or is_missing(label) or not pd.api.types.is_hashable(label):
            raise InputError(
                f"labels, row {row}: {reprlib.repr(label)} is not a valid cluster label. Use the "
                "label -1 for documents without a cluster."
            )
    codes, clusters = pd.factorize(series.infer_objects(), sort=True)
    if clusters.dtype.kind == "f":
        clusters = clusters.astype(np.int64)  # numpy.loadtxt gives -1.0 for the label -1
    return one_hot(codes, np.arange(len(clusters))), Axis(tuple(clusters.tolist()))


def _memberships(table: Table[Csr], run: Run) -> Table[Csr]:
    table = without_ids(table, "labels", run.notes, width=None)
    members = Rows.of(table.values, "labels").tidy(run)
    if not members.nnz:
        raise InputError("labels gives no document a membership above zero.")
    is_fraction = members.data % 1 != 0
    above_one = set(members.indices[members.data > 1]).difference(members.indices[is_fraction])
    if above_one and is_fraction.any() and members.data[is_fraction].max() < 1:
        raise InputError(
            "labels has a column of integers next to columns of shares, so it is not a table of "
            "memberships. If that column holds the clusters, pass only that column."
        )
    if (abs(row_sums(members) - 1) > 0.01).any():
        run.notes.add("scaled-memberships")
    return table._replace(values=normalize_rows(members))
