"""Measure the fit of each group of documents, for any number of groups."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tmr2._base.run import Run
from tmr2._metrics.intervals import intervals
from tmr2._metrics.residuals import gain
from tmr2._tables.arrays import Csr, Floats, Matrix

if TYPE_CHECKING:
    from pandas import DataFrame, Index

_N_LEADING = 3


def group_table(
    documents: "DataFrame",
    shares: Matrix,
    topics: Sequence[Hashable],
    members: Csr,
    labels: "Index",
    run: Run,
) -> "DataFrame":
    """Build the table of `Diagnostics.by` from the sums of every document, scored or not."""
    import pandas as pd

    tokens = Csr(members.multiply(documents["length"].to_numpy())) @ shares
    sums = {name: members @ column.to_numpy(np.float64) for name, column in documents.items()}
    residual, baseline = documents["residual"].to_numpy(), documents["baseline"].to_numpy()
    lows, highs = _gain_intervals(members, residual, baseline, run)
    is_whole = not (sums["length"] % 1).any()
    with np.errstate(invalid="ignore"):
        unknown_share = sums["unknown"] / (sums["unknown"] + sums["length"])
    columns = {
        "n_documents": sums["is_scored"].astype(np.int64),
        "n_tokens": sums["length"].astype(np.int64) if is_whole else sums["length"],
        "r2": gain(sums["residual"], sums["spread"]),
        "gain": gain(sums["residual"], sums["baseline"]),
        "gain_low": lows,
        "gain_high": highs,
        "unknown_share": unknown_share,
        "leading_topics": [[topics[k] for k in top] for top in _leading(tokens)],
        "ss_resid": sums["residual"],
        "ss_total": sums["spread"],
    }
    table = pd.DataFrame(columns, labels)
    table.attrs["gain"] = float(gain(residual.sum(keepdims=True), baseline.sum(keepdims=True))[0])
    return table


def _gain_intervals(
    members: Csr, residual: Floats, baseline: Floats, run: Run
) -> tuple[Floats, Floats]:
    """Compute each group's interval. Groups of the same size are computed together."""
    counted = Csr(members.multiply(baseline > 0))
    counted.eliminate_zeros()
    sizes = np.diff(counted.indptr)
    unexplained = np.full((len(sizes), 2), np.nan)
    for size in np.unique(sizes[sizes > 1]):
        groups = np.flatnonzero(sizes == size)
        rows = counted.indices[counted.indptr[groups, None] + np.arange(size)]
        unexplained[groups] = intervals(residual[rows], baseline[rows], run)
    return 1 - unexplained[:, 1], np.minimum(1 - unexplained[:, 0], 1.0)


def _leading(tokens: Matrix) -> list[list[int]]:
    """List the topics with the most tokens in each group. Ties go to the earlier topic."""
    by_group = Csr(tokens).sorted_indices()
    by_group.eliminate_zeros()
    n_used = np.diff(by_group.indptr)
    is_used = n_used > 0
    starts, left = by_group.indptr[:-1][is_used], by_group.data
    leading = np.zeros((len(n_used), _N_LEADING), np.intp)
    for rank in range(_N_LEADING):
        peaks = np.repeat(np.maximum.reduceat(left, starts), n_used[is_used])
        at_peak = np.flatnonzero(left == peaks)
        firsts = at_peak[np.searchsorted(at_peak, starts)]
        leading[is_used, rank], left[firsts] = by_group.indices[firsts], -np.inf
    return [row[:n] for row, n in zip(leading.tolist(), n_used.tolist(), strict=True)]
