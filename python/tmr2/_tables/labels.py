"""The row labels or column labels of a table.

Labels are compared as text, so that the number 2020 in one file matches "2020" in another.
"""

import dataclasses
import datetime
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError

if TYPE_CHECKING:
    from pandas import Index

Labels: TypeAlias = tuple[str, ...]

Order: TypeAlias = NDArray[np.intp] | slice
_NUMBERED = re.compile(r"(\D*?)((?<!\w)-1|\d{1,18})")


def as_labels(values: Iterable[object]) -> Labels:
    return tuple(map(str, values))


def unless_default(labels: Labels | None) -> Labels | None:
    """Return the labels, or None if they are the defaults of pandas (0, 1, ...) or polars."""
    numbers = (label.removeprefix("column_") for label in labels or ())
    if all(number == str(at) for at, number in enumerate(numbers)):
        return None
    return labels


def require_distinct(labels: Labels, where: str) -> None:
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise InputError(f"{where}: the label {repeated!r} occurs more than once. Make it unique.")


def made_distinct(labels: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    """Number the repeats of a label, as in "Sport" and "Sport (2)"."""
    distinct: dict[Hashable, None] = {}
    for label in labels:
        names = itertools.chain([label], (f"{label} ({n})" for n in itertools.count(2)))
        distinct[next(name for name in names if name not in distinct)] = None
    return tuple(distinct)


def spelt_like(labels: Sequence[str], known: Sequence[str]) -> Labels:
    """Replace each label with the ``known`` label from which it differs only in letter case.

    A label is replaced only if the match is unambiguous. Decomposed accents, which macOS writes,
    are treated like a difference in case.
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
    """Return the position of each label in ``within``, or -1 if it is absent."""
    position_of = {label: at for at, label in enumerate(within)}
    return np.array([position_of.get(label, -1) for label in labels], dtype=np.intp)


def natural_key(label: str) -> list[str | int]:
    """Return a sort key that puts "text2" before "text10"."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d{1,18})", label))]


@dataclasses.dataclass(frozen=True)
class Axis:
    """The row or column labels of a table, kept as the user's own values for use in results.

    With several levels, each value is a tuple.
    """

    values: tuple[Any, ...]
    level_names: tuple[Hashable, ...] = (None,)
    is_ordered: bool = True  # False for the terms of a long table of counts

    @classmethod
    def of(cls, index: "Index") -> Self | None:
        """Return the labels of an index, or ``None`` for pandas's default index."""
        import pandas as pd

        if isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1):
            return None
        flat = index.get_level_values(0) if index.nlevels == 1 else index
        return cls(tuple(flat.tolist()), tuple(index.names))

    @classmethod
    def of_levels(cls, levels: Iterable["Axis | None"]) -> "Axis | None":
        """Combine these levels into one axis, without the levels that only number the rows."""
        kept = [level for axis in levels if axis for level in axis.levels if not level.is_default]
        return cls.side_by_side(kept) if kept else None

    @classmethod
    def side_by_side(cls, levels: list["Axis"]) -> "Axis":
        if len(levels) == 1:
            return levels[0]
        values = zip(*(level.values for level in levels), strict=True)
        return cls(tuple(values), tuple(level.level_names[0] for level in levels))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        first, *rest = parts
        values = itertools.chain(first.values, *(part.values for part in rest))
        return cls(tuple(values), first.level_names)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, order: Order) -> Self:
        if isinstance(order, slice):
            return dataclasses.replace(self, values=self.values[order])
        return dataclasses.replace(self, values=tuple(self.values[at] for at in order.tolist()))

    @property
    def levels(self) -> list["Axis"]:
        if len(self.level_names) == 1:
            return [self]
        columns = zip(*self.values, strict=True)
        return [Axis(*level) for level in zip(columns, zip(self.level_names), strict=False)]

    @cached_property
    def texts(self) -> Labels:
        """The labels as text, which is the form in which they are compared."""
        is_flat = len(self.level_names) == 1
        return _texts(self.values) if is_flat else as_labels(map(_texts, self.values))

    @cached_property
    def is_distinct(self) -> bool:
        return len(set(self.texts)) == len(self)

    @property
    def is_default(self) -> bool:
        """Whether the labels are only 0, 1, 2, ..."""
        return unless_default(self.texts) is None

    @cached_property
    def ranks(self) -> NDArray[np.intp] | None:
        """The rank of each label, if the labels are numbered consecutively, as in "Topic 3"."""
        numbers, prefixes = [], set()
        for text in self.texts:
            if not (match := _NUMBERED.fullmatch(text)):
                return None
            prefixes.add(match[1])
            numbers.append(int(match[2]))
        ranks = np.array(numbers, np.intp) - min(numbers, default=0)
        is_consecutive = np.array_equal(np.sort(ranks), np.arange(len(ranks)))
        return ranks if is_consecutive and len(prefixes) == 1 else None

    @property
    def is_shuffled(self) -> bool:
        return self.ranks is not None and bool((np.diff(self.ranks) < 0).any())

    def to_index(self, default_name: str | None = None) -> "Index":
        import pandas as pd

        if len(self.level_names) > 1:
            return pd.MultiIndex.from_tuples(self.values, names=self.level_names)
        name = default_name if self.level_names[0] is None else self.level_names[0]
        try:
            index: Index = pd.Index(self.values, name=name, tupleize_cols=False)
        except UnicodeEncodeError:  # Arrow's strings cannot hold half of a surrogate pair
            index = pd.Index(self.values, dtype="object", name=name)
        return index


def _texts(values: tuple[Any, ...]) -> Labels:
    return as_labels(map(plainest, values))


def plainest(value: object) -> object:
    """Simplify a label: 7.0 becomes 7, and a timestamp at midnight becomes a date.

    Integer ids arrive as floats whenever their column has a missing value.
    """
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else value


def named(axis: Axis | None) -> Axis | None:
    """Return the axis, or None if its labels are only 0, 1, 2, ..."""
    return None if axis is None or axis.is_default else axis
