"""The fit of groups of documents, from the sums of their rows."""

import contextlib
import math
import reprlib
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from tmr2._base.errors import InputError
from tmr2._data.arrays import Floats, Matrix
from tmr2._data.per_document import Paired
from tmr2._metrics.gain import gain
from tmr2._metrics.ratio import Ratio

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

_N_LEADING = 3


def group_table(
    documents: "DataFrame", topic_tokens: Matrix, topics: Sequence[Hashable], groups: Paired
) -> "DataFrame":
    """``documents`` and ``topic_tokens`` have a row for each document, scored or not."""
    import pandas as pd

    group_of, labels = _numbered(groups.values)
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


def association(topic_tokens: Matrix, groups: Paired) -> float:
    """Of groups with top topics: the G statistic, in standard errors of a difference of two."""
    pairs = (
        _numbered(groups.values)[0],
        np.asarray(topic_tokens.argmax(axis=1)).ravel()[groups.rows],
    )
    table = sparse.coo_array((np.ones(len(groups.rows)), pairs)).tocsr()
    cells = table.tocoo()
    expected = table.sum(axis=1)[cells.row] * table.sum(axis=0)[cells.col] / len(groups.rows)
    statistic = 2 * float(special.rel_entr(cells.data, expected).sum())
    return statistic / (2 * math.sqrt(math.prod(table.shape)))


def _numbered(values: "Series[Any]") -> tuple[NDArray[np.intp], "Index"]:
    """In the order of the labels, if they have one. Missing labels are a group too."""
    import pandas as pd

    if values.dtype == object and not all(map(pd.api.types.is_hashable, values)):
        raise InputError(
            f"groups must have one label for each document, not {reprlib.repr(values.tolist())}."
        )
    numbers, labels = pd.factorize(values, use_na_sentinel=False)
    with contextlib.suppress(TypeError):
        numbers, labels = pd.factorize(values, sort=True, use_na_sentinel=False)
    index: Index = pd.Index(labels, name="group" if values.name is None else values.name)
    with contextlib.suppress(UnicodeEncodeError):  # Arrow's strings lack lone surrogates
        index = index.infer_objects()
    return numbers, index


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
