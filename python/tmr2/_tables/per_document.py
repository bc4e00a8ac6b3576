"""Align the user's per-document values, such as groups, texts or embeddings, with a corpus.

Values are aligned by index if the corpus has an index, and otherwise by position.
"""

import contextlib
import dataclasses
import reprlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._tables.arrays import as_matrix
from tmr2._tables.foreign import as_frame, as_native, is_dataframe, is_frame, is_series
from tmr2._tables.ids import index_of, split_ids
from tmr2._tables.labels import Axis, named, positions
from tmr2._tables.pairing import likeliest_first
from tmr2._tables.table import Table, as_table, long_columns_of

if TYPE_CHECKING:
    from pandas import Index, Series

# The alternative sets of labels that identify the rows. The tuple is empty if there is no index.
Keys: TypeAlias = tuple[Axis, ...]


def keys_of(labels: Axis | None, n_numbered: int = 0) -> Keys:
    """Return the keys of rows with these labels.

    ``n_numbered`` is the number of rows if they also have pandas's default index, or else 0.
    """
    keys = [labels] if labels else []
    if labels and labels.levels[1:]:
        keys += [level for level in reversed(labels.levels) if level.is_distinct]
    return (*keys, Axis(tuple(range(n_numbered)))) if n_numbered else tuple(keys)


def n_numbered(given: Any) -> int:
    """Return the length of a Series or table whose index or ids are 0, 1, 2, ..., or else 0."""
    if not (is_series(given) or is_frame(given)):
        return 0
    is_pandas = is_series(given) or is_dataframe(given)
    is_numbered = is_pandas and named(Axis.of(given.index)) is None
    if is_frame(given):
        if long_columns_of(frame := as_frame(given)):  # its rows are not documents
            return 0
        is_numbered = is_numbered or bool((ids := split_ids(frame)[0]) and ids.is_default)
    return len(given) if is_numbered else 0


@dataclasses.dataclass(frozen=True)
class PerDocument:
    """An argument that has one value for each document of a corpus."""

    name: str
    values: Any  # a list, an array, a sparse matrix, or a Series whose index is ignored
    keys: Keys = ()
    is_numbered: bool = False  # whether it has pandas's default index besides its ids

    @classmethod
    def listed(cls, name: str, given: Any, documents: Keys = ()) -> Self:
        """Read values from a list, a Series, or a table with ids and one other column."""
        given = as_native(given, name)
        if not is_frame(given):
            return cls(name, _as_series(given, name), keys_of(index_of(given), n_numbered(given)))
        labels, rest = split_ids(as_frame(given), next(iter(documents), None))
        if rest.shape[1] != 1:
            raise InputError(
                f"{name} is a table with the columns {reprlib.repr(list(rest.columns))}. Pass a "
                "single column, with the documents' ids as its index."
            )
        return cls.of_rows(name, rest.iloc[:, 0], labels, given)

    @classmethod
    def vectors(cls, name: str, given: Any) -> Self:
        """Read vectors from a matrix, a numeric table with ids, or a column of vectors."""
        rest = given.to_frame() if is_series(given) else given
        labels, rest = split_ids(as_frame(rest)) if is_frame(rest) else (None, rest)
        table = as_table(rest, name, as_matrix)
        return cls.of_rows(name, table.values, labels or named(table.rows), given)

    @classmethod
    def of_rows(cls, name: str, values: object, labels: Axis | None, table: object) -> Self:
        """Wrap values that were taken from ``table``, with the labels of its rows."""
        size = n_numbered(table)
        return cls(name, values, keys_of(labels, 0 if labels else size), is_numbered=size > 0)

    @property
    def size(self) -> int:
        return int(self.values.shape[0]) if hasattr(self.values, "shape") else len(self.values)

    def as_list(self) -> Self:
        return dataclasses.replace(self, values=list(self.values))

    def paired_with(self, documents: Keys, notes: Notes, n_documents: int = 0) -> Self:
        """Return these values in the order of the documents.

        If they are paired by position, the caller must still check their number.
        """
        if not (documents and self.keys):
            self._require_position_is_meant(max(n_documents, self.size), notes)
            return dataclasses.replace(self, keys=())
        for wanted, given in likeliest_first(documents, self.keys):
            if wanted.values == given.values or wanted.texts == given.texts:
                return dataclasses.replace(self, keys=())
            if given.is_distinct and (order := positions(wanted.texts, given.texts)).min() >= 0:
                return dataclasses.replace(self, values=rows_of(self.values, order), keys=())
        if self.is_numbered and documents[0].is_default:  # the corpus has no ids to match
            return dataclasses.replace(self, keys=())
        ours, theirs = (reprlib.repr(list(keys[0].values[:9])) for keys in (self.keys, documents))
        raise InputError(
            f"the index of {self.name}, {ours}, does not name each of the {len(documents[0]):,} "
            f"documents once. The index of the corpus is {theirs}. Give both the same index, or "
            "pass only the values, for example from .to_numpy(), to pair them by position."
        )

    def with_gaps(self, documents: Keys) -> Self:
        """Insert missing values for the documents that a Series does not cover."""
        for wanted, given in likeliest_first(documents, self.keys):
            order = positions(wanted.texts, given.texts)
            if len(np.unique(order[order >= 0])) == len(given) and order.min() < 0:
                values = self.values.astype(object).reset_index(drop=True).reindex(order)
                return dataclasses.replace(self, values=values, keys=())
        return self

    def at(self, rows: Sequence[int]) -> Any:
        """Return the values of these consecutive documents. Call `paired_with` first."""
        start, stop = rows[0], rows[-1] + 1
        if stop > self.size:
            self.require_length(stop)
        return self.values[start:stop]

    def require_length(self, n_documents: int) -> None:
        if self.size != n_documents:
            amount = "more" if n_documents > self.size else f"{n_documents:,}"
            raise InputError(
                f"{self.name} covers {self.size:,} documents, but the corpus has {amount}."
            )

    def _require_position_is_meant(self, n_documents: int, notes: Notes) -> None:
        for key in self.keys:
            if _are_shuffled_positions(key, n_documents):
                raise InputError(
                    f"the index of {self.name}, {reprlib.repr(list(key.values[:9]))}, numbers the "
                    "documents out of order, and the corpus has no index, so the order is "
                    f"ambiguous. If the corpus is in the current order of {self.name}, call "
                    ".to_numpy() on that argument. If the corpus is in the order of that index, "
                    "call .sort_index()."
                )
        if self.keys and isinstance(self.keys[0].values[0], str):
            notes.add("paired-by-position", reason="no index", argument=self.name)


def _are_shuffled_positions(labels: Axis, n_documents: int) -> bool:
    if not all(text.isdecimal() and len(text) < 19 for text in labels.texts):
        return False
    numbers = np.array(list(map(int, labels.texts)))
    return labels.is_distinct and bool(numbers.max() < n_documents and (np.diff(numbers) < 0).any())


class Paired(NamedTuple):
    rows: NDArray[np.intp]
    values: "Series[Any]"  # one for each of the rows


@dataclasses.dataclass(frozen=True)
class DiagnosedDocuments:
    """The documents of a result. A user's values may cover all of them, or only the scored ones."""

    keys: Keys
    is_scored: NDArray[np.bool_]

    @classmethod
    def of(cls, labels: Axis | None, is_numbered: bool, is_scored: NDArray[np.bool_]) -> Self:
        """Describe documents with these labels. ``is_numbered`` says that pandas numbered them."""
        return cls(keys_of(named(labels), len(is_scored) * is_numbered), is_scored)

    def pair(self, given: object, name: str, notes: Notes, may_have_gaps: bool = False) -> Paired:
        listed, n_documents = PerDocument.listed(name, given, self.keys), len(self.is_scored)
        listed = listed.with_gaps(self.keys) if may_have_gaps else listed
        covers_all = listed.size >= n_documents
        rows = np.arange(n_documents) if covers_all else np.flatnonzero(self.is_scored)
        keys = self.keys if covers_all else tuple(key[rows] for key in self.keys)
        values = listed.paired_with(keys, notes, n_documents).values
        if len(values) == len(rows):
            return Paired(rows, values)
        size = f"{n_documents:,} documents"
        if not self.is_scored.all():
            size += f", or the {self.is_scored.sum():,} that are not empty"
        gaps = (
            " Use None for documents without a value, or give the corpus an index." * may_have_gaps
        )
        raise InputError(
            f"{name} has {len(values):,} values, but needs one for each of the {size}.{gaps} If "
            "the toolkit dropped empty documents, pass the corpus as well."
        )


def rows_of(values: Any, rows: NDArray[np.intp]) -> Any:
    """Select rows from a list, an array, a matrix or a table, and keep its type."""
    if isinstance(values, Table):
        return values._replace(values=values.values[rows], rows=values.rows and values.rows[rows])
    if isinstance(values, Sequence):
        return [values[at] for at in rows.tolist()]
    if is_series(values) or is_dataframe(values):
        return values.iloc[rows]
    if hasattr(values, "tocsr"):
        return values.tocsr()[rows]
    is_arrow = is_frame(values) and hasattr(values, "take")
    return values.take(rows) if is_arrow else values[rows]


def _as_series(values: Any, name: str) -> "Series[Any]":
    import pandas as pd

    is_listed = np.iterable(values) and not isinstance(values, str | bytes | Mapping | Set)
    if not is_listed or getattr(values, "ndim", 1) != 1:
        raise InputError(
            f"{name} must be a Series or a list with a value for each document, not "
            f"{reprlib.repr(values)}."
        )
    if hasattr(values, "dtype") and not isinstance(values, pd.MultiIndex):
        return pd.Series(values)  # this keeps the order of categories
    return pd.Series(list(values), dtype=object)


def are_given(values: "Series[Any]") -> NDArray[np.bool_]:
    """Mark the labels that are neither missing nor blank."""
    are_blank = (isinstance(value, str) and not value.strip() for value in values)
    return np.asarray(values.notna().to_numpy(bool) & ~np.fromiter(are_blank, bool))


def label_codes(values: "Series[Any]", name: str, notes: Notes) -> tuple[NDArray[np.intp], "Index"]:
    """Return each value's group number, and the group labels, which are sorted if possible.

    Missing labels form a group too.
    """
    import pandas as pd

    if values.dtype == object and not all(map(pd.api.types.is_hashable, values)):
        raise InputError(
            f"{name} must have one label for each document, not {reprlib.repr(values.tolist())}."
        )
    try:
        numbers, labels = pd.factorize(values, sort=True, use_na_sentinel=False)
    except TypeError:
        numbers, labels = pd.factorize(values, use_na_sentinel=False)
    index: Index = pd.Index(labels, name="group" if values.name is None else values.name)
    with contextlib.suppress(UnicodeEncodeError):  # Arrow's strings lack lone surrogates
        index = index.infer_objects()
    if not pd.api.types.is_integer_dtype(index):  # integers cannot be misspelt
        warn_of_twins(index, name, notes)
    return numbers, index


def warn_of_twins(labels: Iterable[object], name: str, notes: Notes) -> None:
    """Warn about nearly equal labels. They are not merged, because ids may differ only in case."""
    first_spelling: dict[str, object] = {}
    for label in labels:
        spelling = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
        spelling = spelling.rstrip(".,;:")
        if (twin := first_spelling.setdefault(spelling, label)) is not label:
            notes.add("similar-labels", argument=name, first=ascii(twin), second=ascii(label))
            return
