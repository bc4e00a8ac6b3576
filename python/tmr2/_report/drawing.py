"""Shared code of all plots: colours, axes, and labels that are never parsed as markup."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from tmr2._base.errors import InputError, printable
from tmr2._report.text import shortened

BLUE, ORANGE, GREY, PALE = "#1f63a8", "#d9731a", "#555b63", "#dde3ea"


def axes_for(ax: Axes | None, height: float = 4) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def is_narrow(ax: Axes) -> bool:
    return bool(ax.figure.bbox.width < 5 * ax.figure.dpi)


def legend_above(ax: Axes, n_columns: int) -> None:
    n_columns = 1 if is_narrow(ax) else n_columns
    legend = ax.legend(
        frameon=False, ncols=n_columns, loc="lower right", bbox_to_anchor=(1, 1), fontsize="small"
    )
    for text in legend.get_texts():  # it may contain a model's name
        text.set(text=printable(text.get_text()), parse_math=False, usetex=False)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    # Labels are text: dollar signs must not start a formula.
    ax.set_yticks(range(len(labels)), tick_labels(ax, labels), parse_math=False, usetex=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def label_columns(ax: Axes, labels: Sequence[str]) -> None:
    """Label as many columns as there is room for, and always the last one."""
    places = range(len(labels))[:: -len(labels) // (5 if is_narrow(ax) else 12)][::-1]
    ticks = tick_labels(ax, [labels[place] for place in places])
    ax.set_xticks(places, ticks, rotation=30, ha="right", parse_math=False, usetex=False)


def tick_labels(ax: Axes, labels: Sequence[str]) -> list[str]:
    most = 14 if is_narrow(ax) else 44
    return [shortened(text, most) for text in map(printable, labels)]


def expect(is_met: bool, what: str) -> None:
    if not is_met:
        raise InputError(f"this plot needs {what}.")
