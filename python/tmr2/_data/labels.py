"""Labels as text, so that the term 2020 of one file is the "2020" of another."""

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


def positions(labels: Sequence[str], within: Sequence[str]) -> NDArray[np.intp]:
    """Where each label stands in ``within``, or -1."""
    found = {label: at for at, label in enumerate(within)}
    return np.array([found.get(label, -1) for label in labels], dtype=np.intp)
