"""Splits a corpus into training and test documents. No split parts a group or a set of copies."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tmr2._base.arguments import real_number, whole_number
from tmr2._base.errors import InputError
from tmr2._base.notes import note_of, quantity
from tmr2._base.run import Run
from tmr2._selection.copies import linked
from tmr2._selection.corpus import SplittableCorpus
from tmr2._tables.rows import Positions


class Split(NamedTuple):
    """The positions of the training documents and of the test documents, each in order."""

    train: Positions
    test: Positions

    @classmethod
    def holding_out(cls, is_test: np.ndarray) -> Self:
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))

    @classmethod
    def of_all(cls, n_documents: int) -> Self:
        """Make the split of a fit to all the documents, which tests none."""
        return cls(np.arange(n_documents), np.arange(0))


def splits_of(
    corpora: Sequence[SplittableCorpus],
    folds: object,
    groups: object,
    seed: int,
    run: Run,
    heldout_share: object = None,
) -> list[Split]:
    """Split the documents, of which each corpus is one form. A share stands in for no folds."""
    corpus = corpora[0]
    group_of = [] if groups is None else [corpus.group_numbers(groups)]
    copy_of = corpus.copy_numbers()
    sizes = np.bincount(copy_of)
    on_copies = ""
    if len(sizes := sizes[sizes > 1]):
        run.notes.include([note := note_of("copies", n_documents=sizes.sum(), n_sets=len(sizes))])
        on_copies = f" {note}"
    unit_of = _joined([*group_of, copy_of])
    if folds is None and heldout_share is not None:
        return [_holdout(unit_of, heldout_share, seed, on_copies)]
    return _folds(unit_of, whole_number("folds", folds, least=2), seed, on_copies)


def _joined(numberings: Sequence[Positions]) -> Positions:
    """Number the sets of documents that any of these numberings puts together."""
    firsts = [np.unique(numbers, return_index=True)[1][numbers] for numbers in numberings]
    rows = np.tile(np.arange(len(firsts[0])), len(firsts))
    return linked(len(firsts[0]), np.array([rows, np.concatenate(firsts)]))


def _holdout(unit_of: Positions, share: object, seed: int, on_copies: str) -> Split:
    """Hold out whole units of documents, which make up about this share."""
    n_wanted = round(len(unit_of) * real_number("heldout_share", share, 0, 1))
    sizes = np.bincount(unit_of).tolist()
    chosen, n_heldout, smallest = [], 0, min(sizes, default=0)
    for unit in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        is_closer = 2 * n_heldout + sizes[unit] < 2 * n_wanted
        if is_closer or (n_heldout < 2 <= n_wanted and sizes[unit] == smallest):
            chosen.append(unit)
            n_heldout += sizes[unit]
    if min(n_heldout, len(unit_of) - n_heldout) < 2:
        raise InputError(
            f"a heldout_share of {share} of {_size(unit_of)} leaves fewer than two on one side of "
            f"the split.{on_copies}"
        )
    return Split.holding_out(np.isin(unit_of, chosen))


def _folds(unit_of: Positions, n_folds: int, seed: int, on_copies: str) -> list[Split]:
    """Assign whole units of documents to folds that are as equal in size as the units allow."""
    sizes = np.bincount(unit_of)
    order = np.random.default_rng(seed).permutation(len(sizes))
    loads, fold_of = [(0, fold) for fold in range(min(n_folds, len(sizes)))], np.empty_like(order)
    for unit in order[np.argsort(-sizes[order], kind="stable")].tolist():
        load, fold_of[unit] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[unit]), loads[0][1]))
    if len(loads) < n_folds or loads[0][0] < 2:
        raise InputError(
            f"{n_folds:,} folds of {_size(unit_of)} leave one with fewer than two documents. Ask "
            f"for fewer folds.{on_copies}"
        )
    return [Split.holding_out(fold_of[unit_of] == fold) for fold in range(n_folds)]


def _size(unit_of: Positions) -> str:
    n_units = len(np.unique(unit_of))
    in_groups = "" if n_units == len(unit_of) else f" in {quantity(n_units, 'group')}"
    return quantity(len(unit_of), "document") + in_groups
