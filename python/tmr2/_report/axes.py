"""What all charts share: their colours, axes, legends and labels."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from tmr2._base.errors import printable

BLUE, ORANGE, GREY, PALE = "#1f63a8", "#d9731a", "#555b63", "#dde3ea"


def axes(ax: Axes | None, height: float = 4) -> Axes:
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
    for text in legend.get_texts():  # one may name a model
        text.set(text=printable(text.get_text()), parse_math=False, usetex=False)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    # Labels are text: dollar signs must not start a formula.
    ax.set_yticks(range(len(labels)), shortened(ax, labels), parse_math=False, usetex=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def shortened(ax: Axes, labels: Sequence[str]) -> list[str]:
    most = 14 if is_narrow(ax) else 44
    return [
        text if len(text) <= most else text[: most - 1] + "…" for text in map(printable, labels)
    ]
