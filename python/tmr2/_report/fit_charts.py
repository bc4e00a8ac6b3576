"""The charts of one fit: by topic, by document and by group."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, ScalarFormatter

from tmr2._report.axes import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    axes,
    is_narrow,
    label_rows,
    legend_above,
    shortened,
)
from tmr2._report.text import is_outlier_bin, label_of, topic_names

if TYPE_CHECKING:
    from pandas import DataFrame

_GAIN = "Gain over a model with no topics"
_MOST_ROWS = 40


def topics(by_topic: DataFrame, n: int, ax: Axes | None) -> Axes:
    by = "gain" if "gain" in by_topic else "partial_r2"  # format 1 has no gain
    table, names = by_topic.dropna(subset=by).nlargest(n, by), topic_names(by_topic)
    ax = axes(ax, height=1 + 0.26 * len(table))
    colours = [GREY if is_outlier_bin(topic) else BLUE for topic in table.index]
    ax.barh(range(len(table)), table[by], color=colours)
    label_rows(ax, [names[topic] for topic in table.index])
    ax.set(xlabel=_GAIN if by == "gain" else "Partial R²")
    return ax


def documents(by_document: DataFrame, ax: Axes | None) -> Axes:
    by = "gain" if "gain" in by_document else "residual"  # format 1 has no gain
    ax, table = axes(ax), by_document[by_document["length"] > 0].dropna(subset=by)
    table = table if by == "gain" else table[table["residual"] > 0]
    opacity = float(np.clip(30 / np.sqrt(len(table) + 1), 0.05, 0.7))
    points = table["length"], table[by]
    ax.scatter(*points, s=14, color=BLUE, alpha=opacity, linewidths=0, rasterized=True)
    ax.set(xlabel="Words in the document", ylabel="Gain" if by == "gain" else "Squared residual")
    if not len(table):
        return ax
    ax.set_xscale("log")
    if by == "gain":
        ax.axhline(0, color=GREY, linestyle="--", label="No topics")
        lowest = table.nsmallest(10, "gain")
        ax.scatter(lowest["length"], lowest["gain"], s=18, color=ORANGE, label="Lowest")
        if table["gain"].min() < -2:  # or a few would squeeze the others into a line
            ax.set_yscale("symlog", linthresh=1, linscale=2)
            ax.yaxis.set_major_formatter(ScalarFormatter())
    else:
        # Multinomial noise is about one squared count for each word.
        span = table["length"].min(), table["length"].max()
        ax.plot(span, span, color=GREY, linestyle="--", label="Chance alone")
        ax.set_yscale("log")
    for axis in (ax.xaxis,) if by == "gain" else (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(LogFormatter())  # 200 is easier to read than 2 × 10²
        axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5 - is_narrow(ax) / 2, 0.4)))
    ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), fontsize="small")
    return ax


def height_for(by_group: DataFrame) -> float:
    return 3.8 if _is_a_series(by_group) else 1.6 + 0.32 * len(by_group)


def groups(by_group: DataFrame, ax: Axes | None) -> Axes:
    """In rows or, for periods and the like, along a line."""
    ax, places = axes(ax, height_for(by_group)), np.arange(len(by_group))
    gains, labels = by_group["gain"].to_numpy(), list(map(label_of, by_group.index))
    # A group of two or three documents may have no lower end, which must not set the scale.
    floor = float(np.min(gains[np.isfinite(gains)], initial=0)) - 0.25
    lows, highs = by_group["gain_low"].clip(lower=floor), by_group["gain_high"]
    if _is_a_series(by_group):
        ax.plot(
            places, gains, "o-" if _is_ordered(by_group) else "o", color=BLUE, ms=4, label="Gain"
        )
        ax.vlines(places, lows, highs, PALE, linewidth=4, zorder=1, label="95% interval")
        step = -(-len(places) // (5 if is_narrow(ax) else 12))
        ticks = places[::step], shortened(ax, labels[::step])
        ax.set_xticks(*ticks, rotation=30, ha="right", parse_math=False, usetex=False)
        ax.set(ylabel="Gain")
        line = ax.axhline
    else:
        ax.plot(gains, places, "o", color=BLUE, markersize=7, label="Gain")
        ax.hlines(places, lows, highs, PALE, linewidth=9, zorder=1, label="95% interval")
        label_rows(ax, labels)
        ax.set(xlabel="Gain" if is_narrow(ax) else _GAIN)
        line = ax.axvline  # type: ignore[assignment]
    if np.isfinite(whole := by_group.attrs.get("gain", np.nan)):
        line(whole, color=GREY, linestyle=":", label="All documents")
    legend_above(ax, 3)
    return ax


def _is_a_series(by_group: DataFrame) -> bool:
    return len(by_group) > _MOST_ROWS or (len(by_group) > 2 and _is_ordered(by_group))


def _is_ordered(by_group: DataFrame) -> bool:
    """Whether the groups are times: dates, periods, or years and months as numbers or text."""
    labels = map(label_of, by_group.index.dropna())
    is_year_first = all(label[:4].isdecimal() and 1000 <= int(label[:4]) < 3000 for label in labels)
    return is_year_first and by_group.index.dropna().is_monotonic_increasing
