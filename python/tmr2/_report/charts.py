"""The public plots of model fit, which the report also uses."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import matplotlib.axis
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogFormatter, ScalarFormatter
from numpy.typing import NDArray

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import printable
from tmr2._metrics.intervals import NORMAL_95
from tmr2._metrics.score import Score
from tmr2._report.contents import (
    DiagnosticsLike,
    SweepLike,
    first_with_figures,
)
from tmr2._report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    axes_for,
    expect,
    is_narrow,
    label_columns,
    label_rows,
    legend_above,
    tick_labels,
)
from tmr2._report.text import (
    N_TOPICS,
    are_times,
    gap_to,
    is_outlier_bin,
    label_of,
    require_comparison,
    shown,
    topic_names,
    value_in_words,
)
from tmr2._tables.foreign import is_dataframe, is_missing

if TYPE_CHECKING:
    from pandas import DataFrame, Series


_MAX_NOTES = 4

_GAIN = "Gain over a model with no topics"

_MOST_ROWS = 40


@with_shared_parameters
def training_curve(history: Sequence[tuple[int, Score]], *, ax: Axes | None = None) -> Axes:
    """Plot R² against the training step.

    Parameters
    ----------
    history : list of (int, Score)
        What a ``train`` function returns, or the ``history`` of an ``R2Callback``.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> from gensim.models import LdaModel
    >>> counts = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, alpha=0.1, seed=0).counts
    >>> model = LdaModel(num_topics=3, id2word=dict(enumerate(range(100))), random_state=0)
    >>> history = tmr2.adapters.gensim.train(model, counts, passes=3)
    >>> tmr2.plot.training_curve(history).get_xlabel()
    'Training step'
    """
    history = getattr(history, "history", history)
    are_steps_and_scores = isinstance(history, list | tuple) and all(
        isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Score)
        for entry in history
    )
    expect(are_steps_and_scores and len(history) > 0, "a list of (step, Score), not empty")
    ax = axes_for(ax)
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


@with_shared_parameters
def sweep(result: SweepLike, *, ax: Axes | None = None) -> Axes:
    """Plot predictive R² and its interval against the number of topics or another setting.

    For a stored sweep that chose by held-out R², the plot shows held-out and in-sample R².

    Parameters
    ----------
    result : Sweep
        The result of `tmr2.sweep`.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> def train(k, documents, seed):
    ...     return NMF(k, max_iter=1000, random_state=seed).fit(documents)
    >>> tmr2.plot.sweep(tmr2.sweep(train, counts, [2, 4])).get_ylabel()
    'Predictive R²'
    """
    expect(hasattr(result, "recommended"), "the result of tmr2.sweep")
    if result.setting != N_TOPICS:
        return _sweep_of_setting(result, ax)
    draw = _predictive_sweep if "predictive_r2" in result.table else _heldout_sweep
    return _frame_sweep(draw(result.table, ax), result.table, result.recommended)


def _sweep_of_setting(result: SweepLike, ax: Axes | None) -> Axes:
    """Draw the values in their given order, because they need not be numbers."""
    table, setting = result.table.reset_index(drop=True), result.setting
    ax, row = _predictive_sweep(table, ax), result._recommendation["row"]
    names = [value_in_words(setting, each) for each in result.table.index]
    chosen = value_in_words(setting, row)
    label = f"Recommended: {row if isinstance(setting, str) else chosen}"
    ax.axvline(names.index(chosen), color=GREY, linestyle=":", label=label)
    # A tick label has a line for each setting, and a line for the resulting number of topics.
    lines = [
        tick_labels(ax, [str(None if is_missing(value) else value) for value in values])
        for values in map(result.table.index.get_level_values, range(result.table.index.nlevels))
    ]
    title = " / ".join(map(str, result.table.index.names))
    if N_TOPICS in table:
        lines.append([f"({shown(n_topics, ',')})" for n_topics in table[N_TOPICS]])
        title += " (topics)"
    step = -(-len(table) // (8 if is_narrow(ax) else 16))
    ticks = list(map("\n".join, zip(*lines, strict=True)))
    ax.set_xticks(table.index[::step], ticks[::step], parse_math=False, usetex=False)
    ax.set_xlabel(printable(title), parse_math=False, usetex=False)
    legend_above(ax, 2)
    return ax


def _predictive_sweep(results: DataFrame, ax: Axes | None) -> Axes:
    """Draw only predictive R², because the much higher training R² would flatten its peak."""
    ax, table = axes_for(ax), results.dropna(subset="predictive_r2")
    r2 = table["predictive_r2"]
    ax.plot(table.index, r2, color=BLUE, marker="o", label="Predictive R²")
    label = f"95% interval of the difference from {gap_to(table)}"
    ax.fill_between(table.index, *_paired_interval(r2, table), color=PALE, label=label)
    best = r2[table["difference"] == table["difference"].max()]
    ax.plot(best.index, best, "o", color=ORANGE, markersize=9, label="Best")
    named = r2 if len(r2) <= (6 if is_narrow(ax) else 12) else best
    for k, value in zip(named.index, named, strict=True):
        _label_point(ax, value, (k, value))
    ax.margins(y=0.12)
    ax.set(ylabel="Predictive R²")
    return ax


def _heldout_sweep(results: DataFrame, ax: Axes | None) -> Axes:
    ax, table = axes_for(ax), results.dropna(subset="heldout_r2")
    ax.plot(table.index, table["r2"], color=ORANGE, marker="o", label="Training documents")
    heldout, errors = table["heldout_r2"], table["standard_error"]
    ax.errorbar(table.index, heldout, errors, color=BLUE, marker="o", capsize=3, label="Held out")
    ax.set(ylabel="R²")
    return ax


def _frame_sweep(ax: Axes, table: DataFrame, recommended: int) -> Axes:
    ax.axvline(recommended, color=GREY, linestyle=":", label=f"Recommended: {recommended}")
    if table.index[-1] >= 8 * table.index[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    if len(table) <= (8 if is_narrow(ax) else 12):
        ax.set_xticks(table.index, map(str, table.index))
    ax.set(xlabel="Number of topics")
    legend_above(ax, 2)
    return ax


@with_shared_parameters
def comparison(table: DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each model's R² beside its baseline, with the table's warnings below.

    Predictive R² is shown with its intervals.

    Parameters
    ----------
    table : pandas.DataFrame
        The table of `tmr2.compare` or `tmr2.cross_validate`.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> models = {k: NMF(k, max_iter=1000, random_state=0).fit(counts) for k in (2, 4)}
    >>> tmr2.plot.comparison(tmr2.compare(models, counts)).get_xlabel()
    'In-sample R²'
    """
    require_comparison(table, "this plot")
    caption = _caption(table.attrs.get("notes", ()))
    ax = axes_for(ax, height=1.3 + 0.5 * len(table) + 0.16 * len(caption))
    rows = np.arange(len(table))
    ax.use_sticky_edges = False  # keeps the baseline off the axis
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
    label = f"95% interval of the difference from {gap_to(table)}"
    ax.hlines(rows, *_paired_interval(r2, table), ORANGE, linewidth=3, label=label)
    ax.plot(r2, rows, "o", color=BLUE, markersize=7)
    ax.axvline((r2 - table["difference"]).median(), color=GREY, linestyle=":", zorder=1)
    ax.set(xlabel="Predictive R²")


def _paired_interval(r2: Series[float], table: DataFrame) -> tuple[Series[float], Series[float]]:
    """Place each difference's interval around R², so that it includes the best R² in a tie."""
    best = r2 - table["difference"]
    return best + table["difference_low"], best + table["difference_high"]


def _label_point(ax: Axes, r2: float, point: tuple[float, float]) -> None:
    clear = [withStroke(linewidth=3, foreground="white")]  # hides lines behind the text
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


@with_shared_parameters
def topics(diagnostics: DiagnosticsLike, *, n: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the topics with the highest gain, each with its label.

    Parameters
    ----------
    diagnostics : Diagnostics
        The result of `tmr2.diagnose` or `tmr2.evaluate`.
    n : int, default 20
        The maximum number of topics to show.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
    >>> len(tmr2.plot.topics(tmr2.diagnose(fit), n=2).get_yticklabels())
    2
    """
    expect(is_dataframe(getattr(diagnostics, "topics", None)), "the result of tmr2.diagnose")
    by = first_with_figures(diagnostics.topics, "gain", "partial_r2")
    table = diagnostics.topics.dropna(subset=by).nlargest(whole_number("n", n), by)
    ax, names = axes_for(ax, height=1 + 0.26 * len(table)), topic_names(diagnostics.topics)
    colours = [GREY if is_outlier_bin(topic) else BLUE for topic in table.index]
    ax.barh(range(len(table)), table[by], color=colours)
    label_rows(ax, [names[topic] for topic in table.index])
    ax.set(xlabel={"gain": _GAIN, "partial_r2": "Partial R²"}[by])
    return ax


@with_shared_parameters
def documents(diagnostics: DiagnosticsLike, *, ax: Axes | None = None) -> Axes:
    """Plot each document's gain against its length.

    Parameters
    ----------
    diagnostics : Diagnostics
        The result of `tmr2.diagnose` or `tmr2.evaluate`.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
    >>> tmr2.plot.documents(tmr2.diagnose(fit)).get_xlabel()
    'Words in the document'
    """
    expect(is_dataframe(getattr(diagnostics, "documents", None)), "the result of tmr2.diagnose")
    by = first_with_figures(diagnostics.documents, "gain", "residual")
    measure, mark = ("Gain", _mark_gains) if by == "gain" else ("Squared residual", _mark_residuals)
    ax, table = axes_for(ax), diagnostics.documents
    table = table[table["length"] > 0].dropna(subset=by)
    opacity = float(np.clip(30 / np.sqrt(len(table) + 1), 0.05, 0.7))
    points = table["length"], table[by]
    ax.scatter(*points, s=14, color=BLUE, alpha=opacity, linewidths=0, rasterized=True)
    ax.set(xlabel="Words in the document", ylabel=measure)
    if not len(table):
        return ax
    ax.set_xscale("log")
    _label_plainly(ax, ax.xaxis)
    mark(ax, table)
    ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), fontsize="small")
    return ax


def _mark_gains(ax: Axes, table: DataFrame) -> None:
    ax.axhline(0, color=GREY, linestyle="--", label="No topics")
    lowest = table.nsmallest(10, "gain")
    ax.scatter(lowest["length"], lowest["gain"], s=18, color=ORANGE, label="Lowest")
    if table["gain"].min() < -2:  # a few outliers would squeeze the rest into a line
        ax.set_yscale("symlog", linthresh=1, linscale=2)
        ax.yaxis.set_major_formatter(ScalarFormatter())


def _mark_residuals(ax: Axes, table: DataFrame) -> None:
    """Draw the line of multinomial noise, which is about one squared count per word."""
    span = table["length"].min(), table["length"].max()
    ax.plot(span, span, color=GREY, linestyle="--", label="Chance alone")
    ax.set_yscale("log", nonpositive="mask")
    _label_plainly(ax, ax.yaxis)


def _label_plainly(ax: Axes, axis: matplotlib.axis.Axis) -> None:
    """Label a logarithmic axis with 200 instead of 2 × 10²."""
    axis.set_major_formatter(LogFormatter())
    axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5 - is_narrow(ax) / 2, 0.4)))


def height_for(by_group: DataFrame) -> float:
    return 3.8 if _is_a_series(by_group) else 1.6 + 0.32 * len(by_group)


@with_shared_parameters
def groups(table: DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each group's gain with its interval. Groups that are dates are joined by a line.

    Parameters
    ----------
    table : pandas.DataFrame
        The table of `tmr2.Diagnostics.by`.
    $ax

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
    >>> table = tmr2.diagnose(fit).by(["north"] * 60 + ["south"] * 40)
    >>> [label.get_text() for label in tmr2.plot.groups(table).get_yticklabels()]
    ['north', 'south']
    """
    has_columns = is_dataframe(table) and {"gain", "gain_low", "gain_high"} <= set(table.columns)
    expect(has_columns and len(table) > 0, "the table of Diagnostics.by")
    ax, places = axes_for(ax, height_for(table)), np.arange(len(table))
    gains, labels = table["gain"].to_numpy(), list(map(label_of, table.index))
    # A group of two or three documents may have no lower bound, which must not set the scale.
    floor = float(np.min(gains[np.isfinite(gains)], initial=0)) - 0.25
    lows, highs = table["gain_low"].clip(lower=floor), table["gain_high"]
    if _is_a_series(table):
        ax.plot(
            places, gains, "o-" if are_times(table.index) else "o", color=BLUE, ms=4, label="Gain"
        )
        ax.vlines(places, lows, highs, PALE, linewidth=4, zorder=1, label="95% interval")
        label_columns(ax, labels)
        ax.set(ylabel="Gain")
        line = ax.axhline
    else:
        ax.plot(gains, places, "o", color=BLUE, markersize=7, label="Gain")
        ax.hlines(places, lows, highs, PALE, linewidth=9, zorder=1, label="95% interval")
        label_rows(ax, labels)
        ax.set(xlabel="Gain" if is_narrow(ax) else _GAIN)
        line = ax.axvline  # type: ignore[assignment]
    if np.isfinite(whole := table.attrs.get("gain", np.nan)):
        line(whole, color=GREY, linestyle=":", label="All documents")
    legend_above(ax, 3)
    return ax


def _is_a_series(by_group: DataFrame) -> bool:
    return len(by_group) > _MOST_ROWS or (len(by_group) > 2 and are_times(by_group.index))
