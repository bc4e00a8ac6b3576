"""The charts, drawn from tables. Each returns the axes that it drew on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from tmr2._metrics.score import Score

if TYPE_CHECKING:
    from pandas import DataFrame

_BLUE, _ORANGE, _GREY, _PALE = "#1f63a8", "#d9731a", "#555b63", "#dde3ea"


def training_curve(history: Sequence[tuple[int, Score]], ax: Axes | None) -> Axes:
    ax = _axes(ax)
    steps, scores = zip(*history, strict=True)
    last = scores[-1]
    name = "Held-out R²" if last.kind == "heldout" else "R²"
    ax.plot(steps, scores, color=_BLUE, marker="o", markersize=3, label=name)
    for bound, style in (("ceiling", "--"), ("baseline", ":")):
        if np.isfinite(getattr(last, bound)):
            ax.axhline(getattr(last, bound), color=_GREY, linestyle=style, label=bound.title())
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Training step", ylabel=name)
    ax.legend(frameon=False)
    return ax


def sweep(results: DataFrame, recommended: int, ax: Axes | None) -> Axes:
    ax, table = _axes(ax), results.dropna(subset="heldout_r2")
    ax.plot(table.index, table["r2"], color=_ORANGE, marker="o", label="Training documents")
    heldout, errors = table["heldout_r2"], table["standard_error"]
    ax.errorbar(table.index, heldout, errors, color=_BLUE, marker="o", capsize=3, label="Held out")
    label = f"Recommended: {recommended}"
    ax.axvline(recommended, color=_GREY, linestyle=":", label=label)
    if table.index[-1] >= 8 * table.index[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    if len(table) <= 12:
        ax.set_xticks(table.index, map(str, table.index))
    ax.set(xlabel="Number of topics", ylabel="R²")
    ax.legend(frameon=False)
    return ax


def comparison(table: DataFrame, ax: Axes | None) -> Axes:
    ax, rows = _axes(ax, height=1.3 + 0.45 * len(table)), np.arange(len(table))
    ax.use_sticky_edges = False  # or the baseline would lie on the axis
    baseline, ceiling = table["baseline"], table["ceiling"]
    ax.barh(rows, (ceiling - baseline).fillna(0), 0.4, left=baseline.fillna(0), color=_PALE)
    ax.plot(baseline, rows, "|", color=_GREY, markersize=14, markeredgewidth=2, label="Baseline")
    ax.plot(table["r2"], rows, "o", color=_BLUE, markersize=9, label="R²")
    ax.plot(ceiling, rows, "|", color=_ORANGE, markersize=14, markeredgewidth=2, label="Ceiling")
    for row, r2 in zip(rows, table["r2"], strict=True):
        ax.annotate(f"{r2:.3f}", (r2, row), (8, 0), textcoords="offset points", va="center")
    _label_rows(ax, list(map(str, table.index)))
    ax.set(xlabel="R²")
    ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def topics(by_topic: DataFrame, n: int, ax: Axes | None) -> Axes:
    table = by_topic.nlargest(n, "partial_r2")
    ax = _axes(ax, height=1 + 0.26 * len(table))
    ax.barh(range(len(table)), table["partial_r2"], color=_BLUE)
    terms = (", ".join(map(str, top[:3])) for top in table["top_terms"])
    _label_rows(ax, [f"{topic}: {top}" for topic, top in zip(table.index, terms, strict=True)])
    ax.set(xlabel="Partial R²")
    return ax


def documents(by_document: DataFrame, ax: Axes | None) -> Axes:
    ax, table = _axes(ax), by_document.query("length > 0 and residual > 0")
    opacity = float(np.clip(30 / np.sqrt(len(table) + 1), 0.05, 0.7))
    points = table["length"], table["residual"]
    ax.scatter(*points, s=14, color=_BLUE, alpha=opacity, linewidths=0, rasterized=True)
    if len(table):
        # Multinomial noise is about one squared count for each word.
        span = table["length"].min(), table["length"].max()
        ax.plot(span, span, color=_GREY, linestyle="--", label="Chance alone")
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):  # 200 is easier to read than 2 × 10²
            axis.set_major_formatter(LogFormatter())
            axis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))
        ax.legend(frameon=False)
    ax.set(xlabel="Words in the document", ylabel="Squared residual")
    return ax


def _axes(ax: Axes | None, height: float = 4) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _label_rows(ax: Axes, labels: list[str]) -> None:
    # Labels are text: dollar signs must not start a formula.
    short = [text if len(text) <= 44 else text[:43] + "…" for text in labels]
    ax.set_yticks(range(len(labels)), short, parse_math=False, usetex=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
