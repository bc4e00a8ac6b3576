"""Renders diagnostics, with any groups, comparison and sweep, as one self-contained page."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tmr2._base import core
from tmr2._base.errors import printable
from tmr2._metrics.score import REFERENCES, Score
from tmr2._report import charts, choices, methods, tables, verdict
from tmr2._report.contents import (
    DiagnosticsLike,
    SweepLike,
    has_figures,
)
from tmr2._report.text import N_TOPICS, is_outlier_bin, setting_in_words, shown

if TYPE_CHECKING:
    from pandas import DataFrame


class _Picture(NamedTuple):
    """A chart as two data URIs. Shrunk to a phone's width, the wide one could not be read."""

    wide: str
    narrow: str


def render(
    title: str,
    diagnostics: DiagnosticsLike,
    groups: "DataFrame | None",
    comparison: "DataFrame | None",
    sweep: SweepLike | None,
    excerpts: tables.Excerpts | None,
) -> str:
    score, provenance = diagnostics.score, diagnostics._provenance
    notes = dict.fromkeys(score.notes + diagnostics.likelihood.notes)
    headline, *context = verdict.on_model(diagnostics)
    page = _template().render(
        title=title,
        version=core.__version__,
        tables=tables,
        diagnostics=diagnostics,
        groups=groups,
        comparison=comparison,
        sweep=sweep,
        excerpts=excerpts,
        score=score,
        size=methods.size_of(score, diagnostics.topics, provenance),
        model=methods.model_name(provenance["model"]),
        settings=provenance["model"]["settings"],
        headline=headline.removeprefix("In-sample "),
        context=context,
        on_topics=verdict.on_labels(diagnostics) + verdict.on_topics(diagnostics),
        procedure=provenance["procedure"],
        alarms=provenance["warnings"],
        notes=[note for note in notes if note not in provenance["warnings"]],
        caveats=provenance["caveats"],
        scale=_scale(score),
        reference=REFERENCES[score._reference],
        has_figures=has_figures,
        has_outliers=any(map(is_outlier_bin, diagnostics.topics.index)),
        on_comparison=None if comparison is None else choices.on_comparison(comparison),
        on_sweep=[] if sweep is None else choices.on_sweep(sweep),
        sweeps_topics=sweep is not None and sweep.setting == N_TOPICS,
        swept=None if sweep is None else setting_in_words(sweep.setting),
        pictures=_pictures(diagnostics, groups, comparison, sweep),
        methods=methods.paragraph(diagnostics, sweep).split("\n\n"),
    )
    return printable(page)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["shown"] = shown
    page, style = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css")
    )
    return environment.from_string(page, {"style": style})


def _scale(score: Score) -> dict[str, float] | None:
    """Positions in percent along a line: from no topics to the reference, or of R² up to 1."""
    if math.isnan(score):
        return None
    if not math.isnan(score.relative_gain):
        end = max(score.relative_gain, 1)
        return {
            "model": round(100 * score.relative_gain / end, 2),
            "reference": round(100 / end, 2),
        }
    marks = {"zero": 0.0, "baseline": score.baseline, "r2": score.r2}
    low = min(marks.values())
    return {name: round(100 * (value - low) / (1 - low), 2) for name, value in marks.items()}


def _pictures(
    diagnostics: DiagnosticsLike,
    groups: "DataFrame | None",
    comparison: "DataFrame | None",
    sweep: SweepLike | None,
) -> dict[str, _Picture]:
    pictures = {"documents": _picture(partial(charts.documents, diagnostics), 3.6)}
    if groups is not None:
        pictures["groups"] = _picture(partial(charts.groups, groups), charts.height_for(groups))
    if comparison is not None:
        models = comparison.copy()
        models.attrs = {}  # the page has the notes as text
        pictures["comparison"] = _picture(partial(charts.comparison, models), 1.5 + len(models) / 2)
    if sweep is not None:
        pictures["sweep"] = _picture(partial(charts.sweep, sweep), 3.8)
    return pictures


def _picture(draw: Callable[..., Axes], height: float) -> _Picture:
    return _Picture(_svg(draw, 8, height), _svg(draw, 3.9, height))


def _svg(draw: Callable[..., Axes], width: float, height: float) -> str:
    """A chart as an image, which can run no script whatever the terms in it are."""
    # Text stays text, so the reader's fonts draw the scripts that matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tmr2"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(ax=figure.subplots())
        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
