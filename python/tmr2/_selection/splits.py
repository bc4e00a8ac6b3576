"""Splits a corpus for a user's training function, so each part keeps the user's form."""

import heapq
from functools import cached_property
from typing import Any

import numpy as np

from tmr2._base.arguments import real_number, whole_number
from tmr2._base.errors import InputError
from tmr2._base.notes import Note, note_of, quantity
from tmr2._base.run import Run
from tmr2._corpus.forms import count_documents, is_matrix, iterate, rereadable
from tmr2._metrics.agreement import KnownLabels
from tmr2._selection.copies import linked, sets_of_copies
from tmr2._tables.arrays import as_counts
from tmr2._tables.foreign import as_frame, as_native, is_frame, is_series
from tmr2._tables.ids import index_of
from tmr2._tables.per_document import (
    DiagnosedDocuments,
    PerDocument,
    keys_of,
    n_numbered,
    numbered_groups,
    rows_of,
)
from tmr2._tables.rows import Positions, Rows
from tmr2._tables.table import Table, long_columns_of


class SplittableCorpus:
    """A corpus in memory, ready to have rows taken. No split parts a group, or a set of copies."""

    def __init__(self, given: Any, run: Run) -> None:
        self._given, self.documents, self._run = given, _in_memory(given, run), run
        self.n_documents = count_documents(self.documents)

    def paired(self, name: str, values: Any) -> object:
        """A user's value for each document in the order of the documents, and in its own form."""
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

    def hold_out(self, share: object, groups: object, seed: int) -> Positions:
        """The rows of some whole groups, with about that share of the documents."""
        n_wanted = round(self.n_documents * real_number("heldout_share", share, 0, 1))
        group_of = self._kept_together(groups)
        sizes = np.bincount(group_of).tolist()
        chosen, n_heldout, smallest = [], 0, min(sizes, default=0)
        for group in np.random.default_rng(seed).permutation(len(sizes)).tolist():
            is_closer = 2 * n_heldout + sizes[group] < 2 * n_wanted
            if is_closer or (n_heldout < 2 <= n_wanted and sizes[group] == smallest):
                chosen.append(group)
                n_heldout += sizes[group]
        if min(n_heldout, self.n_documents - n_heldout) < 2:
            raise InputError(
                f"a heldout_share of {share} of {self._size(len(sizes))} leaves fewer than two on "
                f"one side of the split.{self._on_copies}"
            )
        return np.flatnonzero(np.isin(group_of, chosen))

    def folds(self, folds: object, groups: object, seed: int) -> list[Positions]:
        """The rows of each fold: whole groups, in folds as nearly equal in size as they allow."""
        n_folds, group_of = whole_number("folds", folds, least=2), self._kept_together(groups)
        sizes = np.bincount(group_of)
        order = np.random.default_rng(seed).permutation(len(sizes))
        loads, fold_of = (
            [(0, fold) for fold in range(min(n_folds, len(sizes)))],
            np.empty_like(order),
        )
        for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
            load, fold_of[group] = loads[0]
            heapq.heapreplace(loads, (load + int(sizes[group]), loads[0][1]))
        if len(loads) < n_folds or loads[0][0] < 2:
            raise InputError(
                f"{n_folds:,} folds of {self._size(len(sizes))} leave one with fewer than two "
                f"documents. Ask for fewer folds.{self._on_copies}"
            )
        return [np.flatnonzero(fold_of[group_of] == fold) for fold in range(n_folds)]

    def _size(self, n_groups: int) -> str:
        in_groups = "" if n_groups == self.n_documents else f" in {quantity(n_groups, 'group')}"
        return quantity(self.n_documents, "document") + in_groups

    @cached_property
    def _copies(self) -> Positions:
        documents = self.documents
        return sets_of_copies(documents if is_matrix(documents) else list(iterate(documents)))

    @property
    def _note_on_copies(self) -> list[Note]:
        sizes = np.bincount(self._copies)
        sizes = sizes[sizes > 1]
        return (
            [note_of("copies", n_documents=sizes.sum(), n_sets=len(sizes))] if sizes.any() else []
        )

    @property
    def _on_copies(self) -> str:
        return "".join(f" {note}" for note in self._note_on_copies)

    def _kept_together(self, groups: object) -> Positions:
        """A number from 0 for each document, which it shares with its group and its copies."""
        numberings = [] if groups is None else [self._number(groups)]
        self._run.notes.include(self._note_on_copies)
        firsts = [
            np.unique(numbers, return_index=True)[1][numbers]
            for numbers in (*numberings, self._copies)
        ]
        rows = np.tile(np.arange(self.n_documents), len(firsts))
        return linked(self.n_documents, np.array([rows, np.concatenate(firsts)]))

    def _in_order(self, values: PerDocument) -> PerDocument:
        labels = index_of(self._given, next(iter(values.keys), None))
        return values.paired_with(keys_of(labels, n_numbered(self._given)), self._run.notes)

    def _number(self, groups: Any) -> Positions:
        """The group of each document, from 0."""
        given = PerDocument.listed("groups", groups, keys_of(index_of(self._given)))
        given = self._in_order(given)
        if given.size != self.n_documents:
            raise InputError(
                f"groups must list a label for each of the {self.n_documents:,} documents, and "
                f"has {given.size:,}."
            )
        if (is_missing := given.values.isna().to_numpy()).any():
            raise InputError(
                f"groups, row {is_missing.argmax()}: is missing. Give each document one."
            )
        return numbered_groups(given.values, "groups", self._run.notes)[0]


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
        # Rows keep the type and dtype that the user's toolkit expects, once they are known safe.
        Rows.of(as_counts(given, "corpus"), "corpus").tidy(run)
        return given if isinstance(given, np.ndarray) else given.tocsr()
    return rereadable(given)
