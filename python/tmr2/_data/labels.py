"""Aligns tables by their labels.

Labels are compared as text, so the term 2020 of one file is the "2020" of another.
"""

import itertools
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.tables import is_table
from tmr2._data.arrays import Csr

Labels: TypeAlias = tuple[str, ...]


def as_labels(values: Iterable[object]) -> Labels:
    return tuple(map(str, values))


def axis_labels(table: object, axis: int) -> Labels | None:
    return as_labels(table.axes[axis].tolist()) if is_table(table) else None


def names(labels: Labels | None) -> Labels | None:
    """The labels, unless they are only the 0, 1, 2, ... that pandas gives by default."""
    if labels is None or all(label == str(at) for at, label in enumerate(labels)):
        return None
    return labels


def require_distinct(labels: Labels, where: str) -> None:
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise InputError(f"{where}: the label {repeated!r} occurs more than once. Make it unique.")


def matching_order(
    wanted: Labels | None, given: Labels | None, sides: tuple[str, str], notes: Notes
) -> NDArray[np.intp] | slice:
    """The index that puts ``given`` into the order of ``wanted``."""
    if wanted is None or given is None or wanted == given:
        return slice(None)
    if set(wanted) == set(given):
        require_distinct(wanted, sides[0])
        require_distinct(given, sides[1])
        return positions(wanted, given)
    if names(wanted) is None or names(given) is None:
        return slice(None)
    if set(wanted).isdisjoint(given):
        notes.warn(f"{sides[0]} and {sides[1]} share no label, so they were paired by position.")
        return slice(None)
    unmatched = reprlib.repr(sorted(set(wanted) ^ set(given)))
    raise InputError(
        f"{sides[0]} and {sides[1]} have different labels: {unmatched} occur in only one. Make "
        "them agree, or pass plain arrays to pair them by position."
    )


def positions(labels: Sequence[str], within: Sequence[str]) -> NDArray[np.intp]:
    """Where each label stands in ``within``, or -1."""
    found = {label: at for at, label in enumerate(within)}
    return np.array([found.get(label, -1) for label in labels], dtype=np.intp)


def term_positions(terms: Labels, vocabulary: Labels, name: str, notes: Notes) -> NDArray[np.intp]:
    """For each labelled column of counts, the model's column, or -1."""
    require_distinct(terms, f"the columns of {name}")
    require_distinct(vocabulary, "the model's terms")
    found = positions(terms, vocabulary)
    if (found < 0).all():
        raise InputError(
            f"the columns of {name}, {reprlib.repr(terms)}, include none of the model's terms, "
            f"{reprlib.repr(vocabulary)}. Terms must be columns; is one table transposed?"
        )
    if unknown := list(itertools.compress(terms, found < 0)):
        _warn_if_misspelt(unknown, set(vocabulary).difference(terms), name, notes)
    return found


def _warn_if_misspelt(unknown: list[str], unused: set[str], name: str, notes: Notes) -> None:
    spellings = {_loosely(term): term for term in unused}
    for term in unknown:
        if twin := spellings.get(_loosely(term)):
            notes.warn(
                f"The column {term!a} of {name} was left out as unknown, but the model has "
                f"{twin!a}. If they are one term, spell the labels of both alike."
            )
            return


def _loosely(term: str) -> str:
    """Without case, accents and punctuation, or the X that R puts before a leading digit."""
    letters = re.sub(r"\W", "", unicodedata.normalize("NFKD", term).casefold())
    return re.sub(r"^x(?=\d)", "", letters) or term


def move_columns(counts: Csr, targets: NDArray[np.intp], n_terms: int) -> tuple[Csr, float]:
    """Tidy counts with their columns moved to ``targets``, and the tokens that had none."""
    entries = counts.tocoo()
    columns = targets[entries.col].astype(np.int32)
    known = columns >= 0
    moved = sparse.csr_array(
        (entries.data[known], (entries.row[known], columns[known])),
        shape=(counts.shape[0], n_terms),
    )
    return moved, float(entries.data[~known].sum())
