"""A map that places similar topics near each other.

The topics occupy the cells of a grid. Most pairs are equally dissimilar, so a free layout would
pile many topics on top of each other.
"""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from tmr2._base.errors import printable
from tmr2._report.contents import MOST_ON_MAP, DiagnosticsLike, sizes_of
from tmr2._report.drawing import BLUE, ORANGE, is_narrow
from tmr2._report.text import topic_names
from tmr2._tables.arrays import Floats
from tmr2._tables.rows import Positions

# The number of columns and the maximum number of topics, for a wide and a narrow page.
WIDE, NARROW = (6, MOST_ON_MAP), (3, 21)
# A line joins a topic to each of its two most similar topics that reach this similarity.
_LEAST_FOR_LINE = 0.2
_ROW_HEIGHT = 0.72  # in inches


def height_of(n_topics: int, layout: tuple[int, int]) -> float:
    return _ROW_HEIGHT * _n_rows(min(n_topics, layout[1]), layout[0])


def draw(result: DiagnosticsLike, *, ax: Axes) -> Axes:
    assert result._similarities is not None
    n_columns, most = NARROW if is_narrow(ax) else WIDE
    topics = result._similarities["topics"][:most]
    cosines = result._similarities["cosines"][:most, :most]
    n_rows = _n_rows(len(topics), n_columns)
    rows, columns = np.divmod(np.arange(n_rows * n_columns), n_columns)
    # The cells run back and forth, and every other row is shifted, so few lines hide each other.
    cells = np.c_[np.where(rows % 2, n_columns - 0.8 - columns, columns), rows]
    points = cells[cells_for(cosines, cells * [1.5, 1])]

    for first, second in _joined_pairs(cosines):
        similarity = float(cosines[first, second])
        line = FancyArrowPatch(points[first], points[second], arrowstyle="-", zorder=1)
        line.set(connectionstyle="arc3,rad=0.12", color=ORANGE, alpha=0.5, linewidth=6 * similarity)
        ax.add_patch(line)
    sizes = sizes_of(result.topics).reindex(topics).fillna(0).to_numpy()
    areas = 15 + 400 * sizes / (sizes.max() or 1)
    ax.scatter(points[:, 0], points[:, 1], s=areas, color=BLUE, edgecolors="white", zorder=2)
    names = topic_names(result.topics)
    for topic, point, area in zip(topics, points, areas, strict=True):
        name, below = printable(names.get(topic, str(topic))), (0, -math.sqrt(area) / 2 - 1)
        lines = textwrap.fill(name, 20, max_lines=2, placeholder="…")
        text = ax.annotate(lines, point, below, "data", "offset points")
        text.set(ha="center", va="top", size=8, linespacing=1, parse_math=False, usetex=False)
        text.set_bbox({"color": "white", "alpha": 0.7, "pad": 0})
    ax.set(xlim=(-0.5, n_columns - 0.3), ylim=(n_rows - 0.3, -0.3))
    ax.set_axis_off()
    return ax


def cells_for(cosines: Floats, cells: Floats) -> Positions:
    """Assign each topic a cell, so as to minimise the distances between similar topics."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    n_topics, n_cells = len(cosines), len(cells)
    order = leaves_list(linkage(1 - cosines[np.triu_indices(n_topics, 1)], "average"))
    taken = np.linspace(0, n_cells - 1, n_topics).round().astype(np.intp)
    # A spare cell holds a dummy topic whose similarities are zero.
    cell_of = np.concatenate([taken[np.argsort(order)], np.setdiff1d(range(n_cells), taken)])
    weights = np.pad(np.square(cosines), (0, n_cells - n_topics))
    distances = np.linalg.norm(cells[:, None] - cells, axis=2)
    for _ in range(n_cells**2):
        apart = distances[np.ix_(cell_of, cell_of)]
        in_place_of = np.einsum("ik,jk->ij", weights, apart)  # the cost of i in the cell of j
        extra = in_place_of - in_place_of.diagonal()[:, None]
        of_swaps = extra + extra.T + 2 * weights * apart
        if of_swaps.min() > -1e-9:
            break
        pair = np.array(np.unravel_index(of_swaps.argmin(), of_swaps.shape))
        cell_of[pair] = cell_of[pair[::-1]]
    return cell_of[:n_topics]


def _n_rows(n_topics: int, n_columns: int) -> int:
    return max(math.ceil(1.15 * n_topics / n_columns), 2)


def _joined_pairs(cosines: Floats) -> list[tuple[int, ...]]:
    closest = np.argsort(-cosines, axis=1, kind="stable")[:, :2].tolist()
    pairs = {tuple(sorted((topic, other))) for topic, row in enumerate(closest) for other in row}
    return sorted(pair for pair in pairs if cosines[pair] >= _LEAST_FOR_LINE)
