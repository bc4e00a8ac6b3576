"""Renders a study as one self-contained page."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from importlib import resources
from typing import NamedTuple

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tmr2._base import core
from tmr2._base.errors import printable
from tmr2._report import charts, fit_charts, methods, tables
from tmr2._report.study import Study, SweepTable
from tmr2._report.text import is_outlier_bin, shown
from tmr2._report.verdict import verdict


class _Picture(NamedTuple):
    """As data URIs. Shrunk to a phone's width, the wide one's text could not be read."""

    wide: str
    narrow: str


def render(title: str, study: Study) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["shown"] = shown
    template, style = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css")
    )
    score, made = study.score, study.provenance
    notes = dict.fromkeys(score.notes + study.likelihood.notes)
    alarms = made["warnings"] if made else []
    page = environment.from_string(template).render(
        title=title,
        style=style,
        version=core.__version__,
        study=study,
        tables=tables,
        score=score,
        size=methods.size_of(score, study.topics, made),
        model=methods.model_name(made["model"]) if made else "",
        settings=made["model"]["settings"] if made else {},
        headline=score._headline(),
        context=score._context(),
        alarms=alarms,
        notes=[note for note in notes if note not in alarms],
        scale=_scale(score.baseline, score.r2),
        has_gain="gain" in study.topics,
        has_outliers=any(map(is_outlier_bin, study.topics.index)),
        verdict=None if study.comparison is None else verdict(study.comparison),
        pictures=_pictures(study),
        methods=methods.paragraph(score, study.topics, study.diversity, made).split("\n\n"),
    )
    return printable(page)


def _scale(baseline: float, r2: float) -> dict[str, float] | None:
    """Positions in percent along a line that runs from 0, or lower if need be, to 1."""
    if math.isnan(r2):
        return None
    marks = {"zero": 0.0, "baseline": baseline, "r2": r2}
    low = min(marks.values())
    return {name: round(100 * (value - low) / (1 - low), 2) for name, value in marks.items()}


def _pictures(study: Study) -> dict[str, _Picture]:
    found = {"documents": _picture(lambda ax: fit_charts.documents(study.documents, ax), 3.6)}
    if (groups := study.groups) is not None:
        height = fit_charts.height_for(groups)
        found["groups"] = _picture(lambda ax: fit_charts.groups(groups, ax), height)
    if study.comparison is not None:
        models = study.comparison.copy()
        models.attrs = {}  # the page has the notes as text
        found["comparison"] = _picture(
            lambda ax: charts.comparison(models, ax), 1.5 + len(models) / 2
        )
    if sweep := study.sweep:
        found["sweep"] = _picture(lambda ax: _draw_sweep(sweep, ax), 3.8)
    return found


def _draw_sweep(sweep: SweepTable, ax: Axes) -> Axes:
    return charts.sweep(sweep.table, sweep.recommended, sweep.by, ax)


def _picture(draw: Callable[[Axes], Axes], height: float) -> _Picture:
    return _Picture(_svg(draw, 8, height), _svg(draw, 3.9, height))


def _svg(draw: Callable[[Axes], Axes], width: float, height: float) -> str:
    """An image can run no script, whatever the terms in it are."""
    # Text stays text, so the reader's fonts draw the scripts that matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tmr2"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure.subplots())
        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
