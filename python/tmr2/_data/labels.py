"""Labels as text, so that the term 2020 of one file is the "2020" of another."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError

Labels: TypeAlias = tuple[str, ...]


def as_labels(values: Iterable[object]) -> Labels:
    return tuple(map(str, values))


def names(labels: Labels | None) -> Labels | None:
    """The labels, unless they are only the 0, 1, 2, ... of pandas, or column_0, ... of polars."""
    numbers = (label.removeprefix("column_") for label in labels or ())
    if all(number == str(at) for at, number in enumerate(numbers)):
        return None
    return labels


def require_distinct(labels: Labels, where: str) -> None:
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise InputError(f"{where}: the label {repeated!r} occurs more than once. Make it unique.")


def spelt_like(labels: Sequence[str], known: Sequence[str]) -> Labels:
    """With a known label for one that is in another case, if it can stand for no other.

    So too for one whose accents follow their letters, as macOS writes them.
    """
    if not (lacking := set(known).difference(labels)):
        return tuple(labels)
    spellings = {_folded(name): name for name in lacking}
    theirs, ours = (Counter(map(_folded, side)) for side in (known, labels))

    def spelt(label: str) -> str:
        folded = _folded(label)
        return spellings.get(folded, label) if theirs[folded] == ours[folded] == 1 else label

    return tuple(map(spelt, labels))


def _folded(label: str) -> str:
    return unicodedata.normalize("NFC", label).casefold()


def positions(labels: Sequence[str], within: Sequence[str]) -> NDArray[np.intp]:
    """Where each label stands in ``within``, or -1."""
    found = {label: at for at, label in enumerate(within)}
    return np.array([found.get(label, -1) for label in labels], dtype=np.intp)


def natural_key(label: str) -> list[str | int]:
    """For sorting "text2" before "text10"."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d{1,18})", label))]
