"""The public plot of the topics' shares in groups of documents."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._report.drawing import axes_for, expect, label_columns, label_rows, legend_above
from tmr2._report.text import are_times, label_of, shortened, topic_names
from tmr2._tables.foreign import is_dataframe

if TYPE_CHECKING:
    from pandas import DataFrame

# Each group has its own colour, up to this number.
_MOST_GROUPS = 8
_COLUMNS = "share", "share_low", "share_high"


@with_shared_parameters
def shares(
    table: object, *, topics: Iterable[Hashable] | None = None, n: int = 6, ax: Axes | None = None
) -> Axes:
    """Plot the shares of some topics in each group, with intervals. Periods are joined by a line.

    Parameters
    ----------
    table : pandas.DataFrame or Changes
        The table of `tmr2.Diagnostics.shares_by`, or the result of `tmr2.monitor`.
    topics : iterable, optional
        The topics to show. By default they are those that differ most clearly between the groups.
    n : int, default 6
        How many topics to show by default.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
    >>> table = tmr2.diagnose(fit).shares_by(["north"] * 60 + ["south"] * 40)
    >>> len(tmr2.plot.shares(table, n=2).get_yticklabels())
    2
    """
    given: Any = getattr(table, "intervals", table)
    is_table = is_dataframe(given) and {"label", *_COLUMNS} <= set(given.columns)
    expect(is_table and len(given) > 0 and given.index.nlevels == 2, "the table of shares_by")
    groups, chosen = given.index.unique(0), _chosen(given, topics, whole_number("n", n))
    names = topic_names(given.groupby(level=1, sort=False)[["label"]].first())
    # These are arrays of topics × groups.
    share, low, high = (
        given[column].unstack(0).reindex(index=chosen, columns=groups).to_numpy(float)
        for column in _COLUMNS
    )
    labels, places = list(map(label_of, groups)), np.arange(len(groups))
    is_ordered = given.attrs.get("is_ordered") or (len(groups) > 2 and are_times(groups))
    if is_ordered or len(groups) > _MOST_GROUPS:
        ax = axes_for(ax, 4.2)
        for at, topic in enumerate(chosen):
            [line] = ax.plot(places, share[at], "o-" if is_ordered else "o", ms=4)
            band = ax.fill_between if is_ordered else ax.vlines
            band(
                places,
                low[at],
                high[at],
                color=line.get_color(),
                alpha=0.15,
                linewidth=2 * (not is_ordered),
            )
            line.set_label(_for_legend(names[topic]))
        label_columns(ax, labels)
        ax.set(ylabel="Share of the documents", ylim=(0, None))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        ax = axes_for(ax, 1.3 + len(chosen) * (0.2 + 0.12 * len(groups)))
        for at, label in enumerate(labels):
            rows = np.arange(len(chosen)) + 0.7 * (at - (len(groups) - 1) / 2) / len(groups)
            [line] = ax.plot(share[:, at], rows, "o", ms=5, label=_for_legend(label))
            ax.hlines(rows, low[:, at], high[:, at], line.get_color(), linewidth=4, alpha=0.3)
        label_rows(ax, [names[topic] for topic in chosen])
        ax.set(xlabel="Share of the documents", xlim=(0, None))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend_above(ax, 2 if is_ordered else 4)
    return ax


def _chosen(table: DataFrame, topics: Any, n: int) -> list[Hashable]:
    by_topic = table.groupby(level=1, sort=False)
    gaps = by_topic["share_low"].max() - by_topic["share_high"].min()
    if topics is None:
        # If all intervals overlap, show the largest topics.
        ranks = gaps.clip(lower=0) + 1e-6 * by_topic["share"].mean()
        return ranks.nlargest(n).index.tolist()
    known = gaps.index.tolist()
    chosen = list(topics) if np.iterable(topics) and not isinstance(topics, str) else []
    if not chosen or not all(isinstance(topic, Hashable) and topic in known for topic in chosen):
        raise InputError(
            f"topics must list some of {reprlib.repr(known)}, but it is {reprlib.repr(topics)}."
        )
    return chosen


def _for_legend(label: str) -> str:
    """Shorten a label. Without the space, matplotlib would hide one that begins with "_"."""
    return f" {shortened(label, 36)}"
