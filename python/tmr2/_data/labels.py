"""Labels as text, so that the term 2020 of one file is the "2020" of another."""

import re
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
    """The labels, unless they are only the 0, 1, 2, ... that pandas gives by default."""
    if labels is None or all(label == str(at) for at, label in enumerate(labels)):
        return None
    return labels


def require_distinct(labels: Labels, where: str) -> None:
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise InputError(f"{where}: the label {repeated!r} occurs more than once. Make it unique.")


def in_case_of(labels: Sequence[str], known: Iterable[str]) -> Labels:
    """With a label in the case of a known one, where it can stand for no other."""
    if not (lacking := set(known := tuple(known)).difference(labels)):
        return tuple(labels)
    spellings = {name.casefold(): name for name in lacking}
    theirs, ours = (Counter(name.casefold() for name in side) for side in (known, labels))

    def spelt(label: str) -> str:
        folded = label.casefold()
        return spellings.get(folded, label) if theirs[folded] == ours[folded] == 1 else label

    return tuple(map(spelt, labels))


def positions(labels: Sequence[str], within: Sequence[str]) -> NDArray[np.intp]:
    """Where each label stands in ``within``, or -1."""
    found = {label: at for at, label in enumerate(within)}
    return np.array([found.get(label, -1) for label in labels], dtype=np.intp)


def natural_key(label: str) -> list[str | int]:
    """For sorting "text2" before "text10"."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d{1,18})", label))]
