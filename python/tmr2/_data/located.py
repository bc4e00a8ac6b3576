"""Puts a corpus that is a labelled table into a model's terms."""

import dataclasses
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._data.arrays import Csr, Matrix
from tmr2._data.axis import Axis, named
from tmr2._data.columns import fits_better, ids_in, note_absent_terms, term_positions, terms_in
from tmr2._data.corpus import Corpus, CountMatrix
from tmr2._data.table import spelt_like_terms, without_ids
from tmr2._data.terms import Terms


def in_model_terms(corpus: Corpus, terms: Terms, phi: Callable[[], Matrix], notes: Notes) -> Corpus:
    """With ids taken from among its counts, and a place for each labelled column."""
    if not isinstance(corpus.form, CountMatrix) or corpus.form.table.is_array:
        return corpus
    vocabulary = terms.vocabulary
    table = spelt_like_terms(corpus.form.table, vocabulary, "corpus", notes)
    table = without_ids(table, "corpus", notes, width=terms.n_terms, columns=vocabulary)
    labels, targets = terms_in(table.columns, vocabulary), None
    if labels and vocabulary:
        targets = term_positions(labels, vocabulary, "corpus", notes)
    elif columns := named(table.columns):
        targets = _without_vocabulary(table.values, columns, phi(), notes)
    if targets is not None and np.count_nonzero(targets >= 0) < terms.n_terms:
        _check_absent_terms(table.values, targets, phi(), notes)
    is_by_term = bool(vocabulary and table.columns and labels == table.columns.texts)
    form = CountMatrix(table, targets, is_by_term)
    return dataclasses.replace(corpus, form=form, index=named(table.rows))


def _check_absent_terms(counts: Csr, targets: NDArray[np.intp], phi: Matrix, notes: Notes) -> None:
    """Documents on another subject may well lack the model's common terms, so it is a doubt."""
    if absent := note_absent_terms(counts, targets, phi, "corpus", notes):
        notes.warn(
            f"The terms that have no column in corpus hold {absent:.0%} of the model's "
            "probability, and were taken as never used. If they were cut from the table, count the "
            "documents with the model's whole vocabulary."
        )


def _without_vocabulary(
    counts: Csr, columns: Axis, phi: Matrix, notes: Notes
) -> NDArray[np.intp] | None:
    if len(columns) != phi.shape[1] or not columns.is_ordered:
        if not columns.is_ordered and ids_in(columns, phi.shape[1]) is None:
            raise InputError(
                "corpus is a long table, which gives its terms no order, and the model has no "
                "vocabulary. Pass counts with the model's columns."
            )
        return ids_in(columns, phi.shape[1])
    if columns.ranks is None:
        notes.add(
            "The columns of corpus have labels and the model has no vocabulary, so they were "
            "paired by position."
        )
    if columns.ranks is None or not columns.is_shuffled:
        return None
    is_by_number = fits_better(counts, columns.ranks, phi)
    notes.add(
        "The columns of corpus are numbered out of order and the model has no vocabulary. They "
        f"were paired by {'number' if is_by_number else 'position'}, which fits the counts better."
    )
    return columns.ranks if is_by_number else None
