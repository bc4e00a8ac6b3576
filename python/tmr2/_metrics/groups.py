"""The fit of groups of documents, from the sums of their rows."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from tmr2._base.notes import Notes
from tmr2._data.arrays import Floats, Matrix
from tmr2._data.grouping import numbered_groups
from tmr2._data.per_document import Paired
from tmr2._metrics.gain import gain
from tmr2._metrics.ratio import Ratio

if TYPE_CHECKING:
    from pandas import DataFrame

_N_LEADING = 3


def group_table(
    documents: "DataFrame",
    topic_tokens: Matrix,
    topics: Sequence[Hashable],
    groups: Paired,
    notes: Notes,
) -> "DataFrame":
    """``documents`` and ``topic_tokens`` have a row for each document, scored or not."""
    import pandas as pd

    group_of, labels = numbered_groups(groups.values, notes)
    shape = len(labels), len(documents)
    members = sparse.csr_array((np.ones(len(group_of)), (group_of, groups.rows)), shape=shape)
    sums = {name: members @ column.to_numpy(np.float64) for name, column in documents.items()}
    residual, baseline = documents["residual"].to_numpy(), documents["baseline"].to_numpy()
    each = np.split(members.indices, members.indptr[1:-1])
    lows, highs = zip(*(_interval(residual[rows], baseline[rows]) for rows in each), strict=True)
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
        "leading_topics": [[topics[k] for k in top] for top in _leading(members @ topic_tokens)],
        "ss_resid": sums["residual"],
        "ss_total": sums["spread"],
    }
    table = pd.DataFrame(columns, labels)
    table.attrs["gain"] = float(gain(residual.sum(keepdims=True), baseline.sum(keepdims=True))[0])
    return table


def _interval(residual: Floats, baseline: Floats) -> tuple[float, float]:
    counts = baseline > 0
    if np.count_nonzero(counts) < 2:
        return math.nan, math.nan
    low, high = Ratio(residual[counts], baseline[counts]).interval()
    return 1 - high, min(1 - low, 1.0)


def _leading(tokens: Matrix) -> list[list[int]]:
    by_group = sparse.csr_array(tokens).sorted_indices()
    parts = (np.split(part, by_group.indptr[1:-1]) for part in (by_group.indices, by_group.data))
    return [
        topics[np.argsort(-amounts, kind="stable")[:_N_LEADING]].tolist()
        for topics, amounts in zip(*parts, strict=True)
    ]
