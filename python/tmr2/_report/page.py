"""Renders diagnostics as one self-contained page."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Hashable
from importlib import resources

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from tmr2._base import core
from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.score import Score
from tmr2._report import charts
from tmr2._report.text import printable

_MAX_TOPICS = 300
_N_WORST = 10


def render(
    title: str,
    score: Score,
    likelihood: Likelihood,
    topics: DataFrame,
    documents: DataFrame,
    terms: DataFrame,
) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["shown"] = _shown
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    n_plotted = min(len(topics), 20)
    page = environment.from_string(template).render(
        title=title,
        version=core.__version__,
        score=score,
        headline=score._headline(),
        context=score._context(),
        likelihood=likelihood,
        notes=list(dict.fromkeys(score.notes + likelihood.notes)),
        scale=_scale(score.baseline, score.r2, score.ceiling),
        n_plotted=n_plotted,
        topics_plot=_picture(lambda ax: charts.topics(topics, n_plotted, ax), 1 + 0.26 * n_plotted),
        documents_plot=_picture(lambda ax: charts.documents(documents, ax), 3.8),
        topics=_rows(topics.nlargest(_MAX_TOPICS, "partial_r2")),
        documents=_rows(documents.nlargest(_N_WORST, "residual")),
        terms=_rows(terms.nlargest(_N_WORST, "residual")),
    )
    return printable(page)


def _shown(value: float, form: str = ".3f") -> str:
    return format(value, form) if math.isfinite(value) else "–"


def _rows(table: DataFrame) -> list[tuple[Hashable, dict[Hashable, object]]]:
    return list(zip(table.index, table.to_dict("records"), strict=True))


def _scale(baseline: float, r2: float, ceiling: float) -> dict[str, float] | None:
    """Positions in percent along a line that runs from 0, or lower if need be, to 1."""
    if math.isnan(r2):
        return None
    marks = {"zero": 0.0, "baseline": baseline, "r2": r2, "ceiling": ceiling}
    marks = {name: value for name, value in marks.items() if not math.isnan(value)}
    low = min(marks.values())
    return {name: round(100 * (value - low) / (1 - low), 2) for name, value in marks.items()}


def _picture(draw: Callable[[Axes], Axes], height: float) -> str:
    """As a data URI. An image can run no script, whatever the terms in it are."""
    # Text stays text, so the reader's fonts draw the scripts that matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tmr2"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(8, height), layout="constrained")
        draw(figure.subplots())
        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
