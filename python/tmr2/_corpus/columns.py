"""Match the column labels of a table of counts with a model's terms."""

import itertools
import re
import reprlib
import string
import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.arguments import require_room_for_blas
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._corpus.left_out import Tally, UnknownTokens
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.labels import Axis, Labels, positions, require_distinct, unless_default
from tmr2._tables.shares import row_sums

_PUNCTUATION = string.punctuation + string.whitespace + "“”„‘’«»…—–¡¿"


def terms_in(columns: Axis | None, vocabulary: Labels | None) -> Labels | None:
    """Return the term of each column, or ``None`` if the columns are only numbered 0, 1, 2, ..."""
    if columns is None or vocabulary is None:
        return unless_default(columns.texts) if columns else None
    labels, known = set(columns.texts), set(vocabulary)
    if labels <= known or known <= labels:
        return columns.texts
    if columns.is_default and len(columns) == len(vocabulary):
        return None
    ids = ids_in(columns, len(vocabulary))
    if ids is None or columns.is_default or 2 * len(labels & known) > len(labels):
        return unless_default(columns.texts)
    return tuple(vocabulary[at] for at in ids)


def ids_in(columns: Axis, n_terms: int) -> NDArray[np.intp] | None:
    """Return the labels as integers if they are distinct term ids below ``n_terms``."""
    if not all(text.isdecimal() and len(text) < 12 for text in columns.texts):
        return None
    ids = np.array(list(map(int, columns.texts)), np.intp)
    return ids if ids.max(initial=0) < n_terms and len(np.unique(ids)) == len(ids) else None


def term_positions(terms: Labels, vocabulary: Labels, name: str, notes: Notes) -> NDArray[np.intp]:
    """Return the model's column for each labelled column of counts, or -1 if it has none."""
    require_distinct(terms, f"the columns of {name}")
    require_distinct(vocabulary, "the model's terms")
    targets = positions(terms, vocabulary)
    if (targets < 0).all():
        cause = (
            "Terms must be columns, so check whether a table is transposed. If this is a table of "
            "documents, pass only its column of texts or, for a file, name that column with "
            "--text-column."
        )
        if not set(map(loosely, terms)).isdisjoint(map(loosely, vocabulary)):
            cause = "They differ in case, accents or punctuation. Spell them identically."
        raise InputError(
            f"the columns of {name}, {reprlib.repr(terms)}, include none of the model's terms, "
            f"{reprlib.repr(vocabulary)}. {cause}"
        )
    if unknown := list(itertools.compress(terms, targets < 0)):
        _warn_if_misspelt(unknown, terms, vocabulary, name, notes)
    return targets


def move_columns(counts: Csr, targets: NDArray[np.intp], n_terms: int) -> Csr:
    """Move the columns of tidy counts to ``targets``, and drop the columns whose target is -1."""
    entries = counts.tocoo()
    columns = targets[entries.col].astype(np.int32)
    known = columns >= 0
    return sparse.csr_array(
        (entries.data[known], (entries.row[known], columns[known])),
        shape=(counts.shape[0], n_terms),
    )


def in_terms(matrix: Matrix, own: Labels, terms: Labels) -> Matrix:
    """Reorder the columns from the ``own`` terms to ``terms``. A dense matrix stays dense."""
    if own == terms:
        return matrix
    moved = move_columns(Csr(matrix), positions(own, terms), len(terms))
    return moved if isinstance(matrix, Csr) else moved.toarray()


def unknown_in(
    counts: Csr, terms: Labels, is_unknown: NDArray[np.bool_], first_row: int
) -> UnknownTokens:
    totals, spread = _totals(counts), np.bincount(counts.indices, minlength=len(terms))
    used = np.flatnonzero(is_unknown & (totals > 0))
    words = [terms[at] for at in used]
    n_tokens, n_documents = (
        dict(zip(words, n[used].tolist(), strict=True)) for n in (totals, spread)
    )
    by_document = counts @ is_unknown.astype(np.float64)
    return UnknownTokens(first_row, by_document, partial(Tally, n_tokens, n_documents))


def note_absent_terms(
    counts: Csr, targets: NDArray[np.intp], phi: Matrix, name: str, notes: Notes
) -> float:
    """Return the model's probability of the terms that seem to be cut from the table, or zero.

    A table of a few documents lacks many terms by chance, so only a clear excess counts.
    """
    n_terms, known = phi.shape[1], targets >= 0
    if not (n_absent := n_terms - int(known.sum())):
        return 0.0
    notes.add("absent-columns", n_terms=n_absent, table=name)
    totals, is_absent = np.zeros(n_terms), np.ones(n_terms, bool)
    totals[targets[known]], is_absent[targets[known]] = _totals(counts)[known], False
    with np.errstate(all="ignore"):  # the kernels report invalid values later
        expected = expected_shares(totals, phi)
        absent = expected[is_absent].sum()
        # Words occur in bursts, so a term is absent about as often as in a sample a third of this
        # size.
        by_chance = (expected * np.exp(-expected * totals.sum() / 3)).sum()
    return float(absent) if absent > by_chance + 0.1 else 0.0


def warn_of_absent_terms(counts: Csr, targets: NDArray[np.intp], phi: Matrix, notes: Notes) -> None:
    """Warn if frequent terms seem to be cut from a table.

    This is not an error, because the documents may simply be about another subject.
    """
    if absent := note_absent_terms(counts, targets, phi, "corpus", notes):
        notes.add("cut-columns", share=absent)


def positions_without_vocabulary(
    counts: Csr, columns: Axis, phi: Matrix, notes: Notes
) -> NDArray[np.intp] | None:
    """Return the model's column for each labelled column, or ``None`` to pair by position."""
    if len(columns) != phi.shape[1] or not columns.is_ordered:
        if not columns.is_ordered and ids_in(columns, phi.shape[1]) is None:
            raise InputError(
                "corpus is a long table, so its terms have no order, and the model has no "
                "vocabulary. Pass counts whose columns are in the model's order."
            )
        return ids_in(columns, phi.shape[1])
    if columns.ranks is None:
        notes.add("paired-by-position", reason="no vocabulary")
    if columns.ranks is None or not columns.is_shuffled:
        return None
    is_by_number = fits_better(counts, columns.ranks, phi)
    doubt = "The columns of corpus are numbered out of order and the model has no vocabulary"
    notes.add("paired-by-fit", doubt=doubt, way="number" if is_by_number else "position")
    return columns.ranks if is_by_number else None


def fits_better(counts: Csr, targets: NDArray[np.intp], phi: Matrix) -> bool:
    """Return whether the term totals fit Φ better at ``targets`` than in their current order."""
    totals, moved = _totals(counts), np.zeros(phi.shape[1])
    moved[targets] = totals
    with np.errstate(all="ignore"):
        stays, moves = (
            np.sqrt(each * expected_shares(each, phi)).sum() for each in (totals, moved)
        )
    return not stays > moves


def expected_shares(totals: Floats, phi: Matrix) -> Floats:
    """Estimate each term's share under the mixture of topics that best explains these totals."""
    require_room_for_blas()
    masses = row_sums(phi)
    scales = np.divide(1, masses, out=np.zeros(len(masses)), where=masses > 0)
    weights = scales / len(scales)
    for _ in range(5):
        weights = weights * (phi @ (totals / np.maximum(weights @ phi, 1e-300))) * scales
    shares: Floats = weights @ phi
    return shares / float(shares.sum() or 1)


def _totals(counts: Csr) -> Floats:
    """Sum each column. The structure of the counts must have been checked."""
    return np.asarray(counts.sum(axis=0), dtype=np.float64)


def _warn_if_misspelt(
    unknown: list[str], terms: Labels, vocabulary: Labels, name: str, notes: Notes
) -> None:
    """Warn about an unknown column that is probably a known term with a different spelling.

    If the known term already has a column, the two spellings must be more similar.
    """
    known, respell = set(vocabulary), Spelling(vocabulary)
    lacking = {loosely(term): term for term in known.difference(terms)}
    for term in unknown:
        respelt = respell(unicodedata.normalize("NFKC", term))
        if twin := lacking.get(loosely(term)) or (respelt if respelt in known else None):
            notes.add("misspelt-column", column=term, table=name, term=twin)
            return


class Spelling:
    """Normalises a word's case, punctuation and Unicode form, as far as the model's terms are."""

    def __init__(self, terms: Labels) -> None:
        sample = terms[:: len(terms) // 1000 + 1]
        habits: list[Callable[[str], str]] = [
            str.lower,
            _bare,
            partial(unicodedata.normalize, "NFC"),
        ]
        self._habits = [
            habit for habit in habits if 50 * sum(habit(t) != t for t in sample) <= len(sample)
        ]

    def __call__(self, word: object) -> str:
        text = str(word)
        for habit in self._habits:
            text = habit(text)
        return text


def loosely(term: str) -> str:
    """Remove case, accents, punctuation, and the X that R puts before a leading digit."""
    letters = re.sub(r"\W", "", unicodedata.normalize("NFKD", term).casefold())
    return re.sub(r"^x(?=\d)", "", letters) or term


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION)
