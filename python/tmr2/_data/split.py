"""Splits a corpus for a user's training function, so each part keeps the user's form."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._base.tables import is_table
from tmr2._data.arrays import as_counts
from tmr2._data.corpus import count_documents, is_matrix, iterate
from tmr2._data.rows import Rows


def split(given: object, heldout_share: float, seed: int, run: Run) -> tuple[object, object]:
    """The training documents and the held-out ones, each in their order."""
    documents = _held(given, run)
    n_documents = count_documents(documents)
    n_heldout = round(n_documents * heldout_share)
    if min(n_heldout, n_documents - n_heldout) < 2:
        raise InputError(
            f"a heldout_share of {heldout_share} of {n_documents:,} documents leaves fewer than "
            "two on one side of the split."
        )
    order = np.random.default_rng(seed).permutation(n_documents).tolist()
    return _take(documents, sorted(order[n_heldout:])), _take(documents, sorted(order[:n_heldout]))


def _held(given: Any, run: Run) -> object:
    """In memory, and ready to have rows taken."""
    if is_table(given):
        return given
    if is_matrix(given):
        # Rows keep the type and dtype that the user's toolkit expects, once they are known safe.
        Rows.of(as_counts(given, "corpus"), "corpus").tidy(run)
        return given if isinstance(given, np.ndarray) else given.tocsr()
    # Copies, since a stream may reuse its list.
    return [list(d) if isinstance(d, list | Iterator) else d for d in iterate(given)]


def _take(documents: Any, rows: list[int]) -> object:
    if isinstance(documents, list):
        return [documents[row] for row in rows]
    return documents.iloc[rows] if is_table(documents) else documents[rows]
