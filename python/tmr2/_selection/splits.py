"""Split a corpus into training and test documents, keeping groups and duplicates on one side."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import real_number, whole_number
from tmr2._base.errors import InputError
from tmr2._base.notes import note_of, quantity
from tmr2._base.run import Run
from tmr2._metrics.agreement import KnownLabels
from tmr2._models.candidate import Candidate
from tmr2._selection.copies import copy_numbers
from tmr2._selection.corpus import SplittableCorpus
from tmr2._selection.splitters import is_splitter, pairs_from
from tmr2._tables.rows import Positions


class Split(NamedTuple):
    """The sorted positions of the training documents and of the test documents."""

    train: Positions
    test: Positions

    @classmethod
    def holding_out(cls, is_test: NDArray[np.bool_]) -> Self:
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))

    @classmethod
    def of_all(cls, n_documents: int) -> Self:
        """Make the split that trains on all documents and tests none."""
        return cls(np.arange(n_documents), np.arange(0))


def splits_of(
    corpus: SplittableCorpus,
    candidates: Sequence[Candidate],
    folds: object,
    groups: object,
    labels: KnownLabels | None,
    seed: int,
    run: Run,
    heldout_share: object = None,
) -> tuple[list[Split], Positions]:
    """Split the documents by a number of folds, a share or a splitter.

    ``heldout_share`` is used if ``folds`` is None. The second return value numbers the sets of
    duplicates.
    """
    group_of = None if groups is None else corpus.group_numbers(groups)
    copy_of = copy_numbers(candidates)
    sizes, on_copies = np.bincount(copy_of), ""
    if len(sizes := sizes[sizes > 1]):
        run.notes.include([note := note_of("copies", n_documents=sizes.sum(), n_sets=len(sizes))])
        on_copies = f" {note}"
    # If there are groups, only they decide the folds, because a few duplicates could chain all
    # groups into one.
    unit_of, remark = (copy_of, on_copies) if group_of is None else (group_of, "")
    if is_splitter(folds):
        codes = labels.codes if labels else None
        pairs = pairs_from(folds, corpus.documents, corpus.n_documents, codes, group_of, seed)
        splits = [Split(*pair) for pair in pairs]
    elif folds is None and heldout_share is not None:
        splits = [_holdout(unit_of, "heldout_share", heldout_share, seed, remark)]
    elif isinstance(folds, float) and 0 < folds < 1:
        splits = [_holdout(unit_of, "folds", folds, seed, remark)]
    else:
        splits = _folds(unit_of, whole_number("folds", folds, least=2), seed, remark)
    return _without_leaks(splits, group_of, copy_of, run), copy_of


def _without_leaks(
    splits: list[Split], group_of: Positions | None, copy_of: Positions, run: Run
) -> list[Split]:
    """Drop training documents that duplicate a test document or belong to its group."""
    checked = []
    for fold, (train, test) in enumerate(splits):
        kept = train if group_of is None else train[~np.isin(group_of[train], group_of[test])]
        if 2 * len(kept) < len(train):
            raise InputError(
                f"folds, split {fold}: most of its training documents are in the groups of its "
                "test documents. Use a splitter that keeps groups apart, such as GroupKFold, or "
                "leave out groups=."
            )
        kept = kept[~np.isin(copy_of[kept], copy_of[test])]
        if min(len(kept), len(test)) < 2:
            raise InputError(
                f"folds, split {fold}: has {quantity(len(test), 'test document')}, and "
                f"{quantity(len(kept), 'training document')} not counting duplicates of test "
                "documents. R² needs at least two of each, so use larger folds, such as those of "
                "KFold, or remove the duplicates."
            )
        checked.append(Split(kept, test))
    n_dropped = [len(old.train) - len(new.train) for old, new in zip(splits, checked, strict=True)]
    if any(n_dropped):
        run.notes.add("left-out-of-training", n_documents=(min(n_dropped), max(n_dropped)))
    return checked


def _holdout(unit_of: Positions, name: str, share: object, seed: int, on_copies: str) -> Split:
    """Hold out whole groups or sets of duplicates, which together make up about this share."""
    n_wanted = round(len(unit_of) * real_number(name, share, 0, 1))
    sizes = np.bincount(unit_of).tolist()
    chosen, n_heldout, smallest = [], 0, min(sizes, default=0)
    for unit in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        is_closer = 2 * n_heldout + sizes[unit] < 2 * n_wanted
        if is_closer or (n_heldout < 2 <= n_wanted and sizes[unit] == smallest):
            chosen.append(unit)
            n_heldout += sizes[unit]
    if min(n_heldout, len(unit_of) - n_heldout) < 2:
        raise InputError(
            f"{name}={share} of {_size(unit_of)} leaves fewer than two documents on one side of "
            f"the split.{on_copies}"
        )
    return Split.holding_out(np.isin(unit_of, chosen))


def _folds(unit_of: Positions, n_folds: int, seed: int, on_copies: str) -> list[Split]:
    """Assign whole groups or sets of duplicates to folds, as evenly as possible."""
    sizes = np.bincount(unit_of)
    order = np.random.default_rng(seed).permutation(len(sizes))
    loads, fold_of = [(0, fold) for fold in range(min(n_folds, len(sizes)))], np.empty_like(order)
    for unit in order[np.argsort(-sizes[order], kind="stable")].tolist():
        load, fold_of[unit] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[unit]), loads[0][1]))
    if len(loads) < n_folds or loads[0][0] < 2:
        raise InputError(
            f"{n_folds:,} folds of {_size(unit_of)} leave a fold with fewer than two documents. "
            f"Use fewer folds.{on_copies}"
        )
    return [Split.holding_out(fold_of[unit_of] == fold) for fold in range(n_folds)]


def _size(unit_of: Positions) -> str:
    n_units = len(np.unique(unit_of))
    in_groups = "" if n_units == len(unit_of) else f" in {quantity(n_units, 'group')}"
    return quantity(len(unit_of), "document") + in_groups
