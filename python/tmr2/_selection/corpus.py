"""A corpus in memory, from which rows can be selected in the user's original form."""

from typing import Any

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import count_documents, is_matrix, rereadable
from tmr2._metrics.agreement import KnownLabels
from tmr2._tables.arrays import as_counts
from tmr2._tables.foreign import as_frame, as_native, is_frame, is_series
from tmr2._tables.ids import index_of
from tmr2._tables.per_document import (
    DiagnosedDocuments,
    PerDocument,
    keys_of,
    label_codes,
    n_numbered,
    rows_of,
)
from tmr2._tables.rows import Positions, Rows
from tmr2._tables.table import Table, long_columns_of


class SplittableCorpus:
    """The documents, with the index that aligns the user's per-document values."""

    def __init__(self, given: Any, run: Run) -> None:
        self._given, self.documents, self._run = given, _in_memory(given, run), run
        self.n_documents = count_documents(self.documents)

    @property
    def has_index(self) -> bool:
        return bool(index_of(self._given) or n_numbered(self._given))

    def paired(self, name: str, values: Any) -> object:
        """Reorder per-document values to match the documents, and keep their type."""
        values = values if is_series(values) else as_native(values, name)
        if not getattr(values, "shape", ()):
            values = PerDocument.listed(name, values).values.tolist()
        rows = np.arange(len(values) if isinstance(values, list) else values.shape[0])
        order = self._in_order(PerDocument.of_rows(name, rows, index_of(values), values))
        order.require_length(self.n_documents)
        return values if np.array_equal(order.values, rows) else rows_of(values, order.values)

    def known_labels(self, labels: object) -> KnownLabels | None:
        if labels is None:
            return None
        keys = keys_of(index_of(self._given), n_numbered(self._given))
        documents = DiagnosedDocuments(keys, np.ones(self.n_documents, bool))
        return KnownLabels.of(labels, documents, self._run.notes)

    def group_numbers(self, groups: Any) -> Positions:
        """Return each document's group number, from 0 in the order of the sorted labels."""
        given = PerDocument.listed("groups", groups, keys_of(index_of(self._given)))
        given = self._in_order(given)
        if given.size != self.n_documents:
            raise InputError(
                f"groups must list a label for each of the {self.n_documents:,} documents, and "
                f"has {given.size:,}."
            )
        if (is_missing := given.values.isna().to_numpy()).any():
            raise InputError(
                f"groups, row {is_missing.argmax()}: is missing. Give each document a group."
            )
        return label_codes(given.values, "groups", self._run.notes)[0]

    def _in_order(self, values: PerDocument) -> PerDocument:
        labels = index_of(self._given, next(iter(values.keys), None))
        return values.paired_with(keys_of(labels, n_numbered(self._given)), self._run.notes)


def _in_memory(given: Any, run: Run) -> Any:
    if is_frame(given):
        if long_columns_of(as_frame(given)):
            raise InputError(
                "corpus is a long table, whose rows cannot be split as documents. Pivot it to a "
                "row for each document, or read its file with tmr2.io.read_counts."
            )
        return given
    if is_series(given):
        return type(given)(rereadable(given), given.index, given.dtype, given.name)
    if isinstance(given, Table) or type(given).__name__ == "Series":  # such as that of polars
        return given
    given = as_native(given, "corpus")
    if is_matrix(given):
        # After validation, the rows keep the type and dtype that the user's toolkit expects.
        Rows.of(as_counts(given, "corpus"), "corpus").tidy(run)
        return given if isinstance(given, np.ndarray) else given.tocsr()
    return rereadable(given)
