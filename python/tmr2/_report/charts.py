"""The charts of several fits: in training, in a sweep and in a comparison."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from tmr2._base.errors import printable
from tmr2._metrics.intervals import NORMAL_95
from tmr2._metrics.score import Score
from tmr2._report.axes import BLUE, GREY, ORANGE, PALE, axes, is_narrow, label_rows, legend_above
from tmr2._report.verdict import gap_to

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_MAX_NOTES = 4


def training_curve(history: Sequence[tuple[int, Score]], ax: Axes | None) -> Axes:
    ax = axes(ax)
    steps, scores = zip(*history, strict=True)
    last = scores[-1]
    name = {"heldout": "Held-out R²", "predictive": "Predictive R²"}.get(last.kind, "R²")
    ax.plot(steps, scores, color=BLUE, marker="o", markersize=3, label=name)
    if np.isfinite(last.baseline):
        ax.axhline(last.baseline, color=GREY, linestyle=":", label="Baseline")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Training step", ylabel=name)
    ax.legend(frameon=False)
    return ax


def sweep(results: DataFrame, recommended: int, by: str, ax: Axes | None) -> Axes:
    return (_heldout_sweep if by == "heldout_r2" else _predictive_sweep)(results, recommended, ax)


def _predictive_sweep(results: DataFrame, recommended: int, ax: Axes | None) -> Axes:
    """Without the training R², whose far higher values would flatten the peak."""
    ax, table = axes(ax), results.dropna(subset="predictive_r2")
    r2 = table["predictive_r2"]
    ax.plot(table.index, r2, color=BLUE, marker="o", label="Predictive R²")
    label = f"95% interval of the gap to {gap_to(table)}"
    ax.fill_between(table.index, *_paired_interval(r2, table), color=PALE, label=label)
    best = r2[table["difference"] == table["difference"].max()]
    ax.plot(best.index, best, "o", color=ORANGE, markersize=9, label="Best")
    named = r2 if len(r2) <= (6 if is_narrow(ax) else 12) else best
    for k, value in zip(named.index, named, strict=True):
        _label_point(ax, value, (k, value))
    ax.margins(y=0.12)
    return _frame_sweep(ax, table, recommended, "Predictive R²")


def _heldout_sweep(results: DataFrame, recommended: int, ax: Axes | None) -> Axes:
    ax, table = axes(ax), results.dropna(subset="heldout_r2")
    ax.plot(table.index, table["r2"], color=ORANGE, marker="o", label="Training documents")
    heldout, errors = table["heldout_r2"], table["standard_error"]
    ax.errorbar(table.index, heldout, errors, color=BLUE, marker="o", capsize=3, label="Held out")
    return _frame_sweep(ax, table, recommended, "R²")


def _frame_sweep(ax: Axes, table: DataFrame, recommended: int, measure: str) -> Axes:
    ax.axvline(recommended, color=GREY, linestyle=":", label=f"Recommended: {recommended}")
    if table.index[-1] >= 8 * table.index[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    if len(table) <= (8 if is_narrow(ax) else 12):
        ax.set_xticks(table.index, map(str, table.index))
    ax.set(xlabel="Number of topics", ylabel=measure)
    legend_above(ax, 2)
    return ax


def comparison(table: DataFrame, ax: Axes | None) -> Axes:
    caption = _caption(table.attrs.get("notes", ()))
    ax = axes(ax, height=1.3 + 0.5 * len(table) + 0.16 * len(caption))
    rows = np.arange(len(table))
    ax.use_sticky_edges = False  # or the baseline would lie on the axis
    ax.plot(table["baseline"], rows, "|", color=GREY, markersize=14, mew=2, label="Baseline")
    if {"standard_error", "difference", "difference_low", "difference_high"} <= set(table):
        _predictive_marks(ax, table, rows)
    else:
        _in_sample_marks(ax, table, rows)
    for row, r2 in enumerate(table["r2"]):
        _label_point(ax, r2, (r2, row))
    label_rows(ax, list(map(str, table.index)))
    ax.locator_params(axis="x", nbins=4 if is_narrow(ax) else "auto")
    legend_above(ax, 3)
    if caption:
        text = ax.annotate("\n".join(caption), (0.5, 0), (0, -8), ax.xaxis.label, "offset points")
        text.set(ha="center", va="top", ma="left", color=GREY, size="small")
        text.set(parse_math=False, usetex=False)
    return ax


def _in_sample_marks(ax: Axes, table: DataFrame, rows: NDArray[np.intp]) -> None:
    baseline, r2 = table["baseline"], table["r2"]
    ax.barh(rows, (r2 - baseline).fillna(0), 0.3, left=baseline.fillna(0), color=PALE)
    ax.plot(r2, rows, "o", color=BLUE, markersize=9, label="R²")
    ax.set(xlabel="In-sample R²")


def _predictive_marks(ax: Axes, table: DataFrame, rows: NDArray[np.intp]) -> None:
    r2, margin = table["r2"], NORMAL_95 * table["standard_error"]
    ax.hlines(rows, r2 - margin, r2 + margin, PALE, linewidth=9, label="± 1.96 standard errors")
    label = f"95% interval of the gap to {gap_to(table)}"
    ax.hlines(rows, *_paired_interval(r2, table), ORANGE, linewidth=3, label=label)
    ax.plot(r2, rows, "o", color=BLUE, markersize=7)
    ax.axvline((r2 - table["difference"]).median(), color=GREY, linestyle=":", zorder=1)
    ax.set(xlabel="Predictive R²")


def _paired_interval(r2: Series[float], table: DataFrame) -> tuple[Series[float], Series[float]]:
    """Placed about R², so that it reaches the best one's where the two cannot be told apart."""
    best = r2 - table["difference"]
    return best + table["difference_low"], best + table["difference_high"]


def _label_point(ax: Axes, r2: float, point: tuple[float, float]) -> None:
    clear = [withStroke(linewidth=3, foreground="white")]  # of the lines behind it
    ax.annotate(
        f"{r2:.3f}", point, (0, 8), "data", "offset points", ha="center", path_effects=clear
    )


def _caption(notes: Sequence[str]) -> list[str]:
    shown = [
        textwrap.shorten(printable(note), 400, placeholder=" …") for note in notes[:_MAX_NOTES]
    ]
    if notes[_MAX_NOTES:]:
        shown.append(f'{len(notes) - _MAX_NOTES} more are in the table\'s attrs["notes"].')
    return [line for note in shown for line in textwrap.wrap(note, 80, subsequent_indent="   ")]
