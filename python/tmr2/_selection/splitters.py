"""Get and check the splits of a scikit-learn splitter or of the user's own list."""

import copy
import itertools
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np

from tmr2._base.errors import InputError
from tmr2._selection.failures import reason_for
from tmr2._tables.rows import Positions
from tmr2._tables.table import Table

# Each split costs a fit, and a splitter such as LeavePOut gives millions.
MOST_SPLITS = 1000


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Any, Any]]: ...


Folds: TypeAlias = int | float | Splitter | Iterable[tuple[Any, Any]]


def is_splitter(folds: object) -> bool:
    return not isinstance(folds, str | bytes) and (hasattr(folds, "split") or np.iterable(folds))


def name_of(splitter: object) -> str:
    return type(splitter).__name__ if hasattr(splitter, "split") else "given splits"


def pairs_from(
    splitter: Any,
    documents: object,
    n_documents: int,
    labels: Positions | None,
    groups: Positions | None,
    seed: int,
) -> Iterator[tuple[Positions, Positions]]:
    """Yield the training and test rows of each split. The labels are the splitter's ``y``."""
    try:
        with warnings.catch_warnings():
            # tmr2 keeps groups apart even if the splitter ignores them.
            warnings.filterwarnings("ignore", "The groups parameter is ignored", UserWarning)
            splits = splitter
            if hasattr(splitter, "split"):
                rows = documents.values if isinstance(documents, Table) else documents
                splits = _seeded(splitter, seed).split(rows, labels, groups)
            pairs = [(train, test) for train, test in itertools.islice(splits, MOST_SPLITS + 1)]
    except Exception as error:  # the user's splitter may raise anything
        raise InputError(
            "folds must be a number, a splitter such as KFold(5), or a list of (train, test) "
            "positions. A splitter gets labels= as its y, and groups= as its groups. This one "
            f"failed with {reason_for(error, documents)}"
        ) from error
    if not 0 < len(pairs) <= MOST_SPLITS:
        raise InputError(
            f"folds must give from 1 to {MOST_SPLITS:,} splits, and gave "
            f"{'more' if pairs else 'none'}."
        )
    for fold, pair in enumerate(pairs):
        train, test = (_positions(side, n_documents, fold) for side in pair)
        if np.isin(test, train).any():
            raise InputError(f"folds, split {fold}: a test document is also a training document.")
        yield train, np.unique(test)


def _seeded(splitter: Any, seed: int) -> Any:
    """Copy a splitter and seed it if it has no seed, so the user's generator stays unchanged."""
    if not hasattr(splitter, "random_state"):
        return splitter
    twin, state = copy.copy(splitter), splitter.random_state
    twin.random_state = seed % 2**32 if state is None else copy.deepcopy(state)
    return twin


def _positions(given: Any, n_documents: int, fold: int) -> Positions:
    """Check one side of a split, and put it in the order of the corpus."""
    try:
        rows = np.asarray(given)
    except ValueError:  # a ragged list
        rows = np.empty((0, 0))
    if rows.dtype == bool and rows.shape == (n_documents,):
        return np.flatnonzero(rows)
    is_whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or not rows.size)
    if not (is_whole and ((rows >= 0) & (rows < n_documents)).all()):
        raise InputError(
            f"folds, split {fold}: {reprlib.repr(given)} are not positions among the "
            f"{n_documents:,} documents."
        )
    return np.sort(rows).astype(np.intp)
