"""Render a result as one self-contained HTML page, without scripts."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tmr2._base import core
from tmr2._base.errors import printable
from tmr2._base.notes import quantity
from tmr2._metrics.score import REFERENCES, Score
from tmr2._report import advice, cards, charts, choices, methods, news, tables, topic_map, verdict
from tmr2._report.contents import (
    ChangesLike,
    DiagnosticsLike,
    SweepLike,
    has_figures,
    n_topics_of,
    outlier_share,
    real_topics,
)
from tmr2._report.excerpts import Excerpts
from tmr2._report.share_chart import shares
from tmr2._report.text import N_TOPICS, setting_in_words, shown

if TYPE_CHECKING:
    from pandas import DataFrame

_LEAST_ON_MAP = 3
_MOST_PERIODS, _MOST_LINES = 36, 6


class Groups(NamedTuple):
    fit: "DataFrame"  # for every group
    shares: "DataFrame"  # for as many groups as fit on the page


class _Picture(NamedTuple):
    """A chart as two data URIs, because the wide version is unreadable at a phone's width."""

    wide: str
    narrow: str


def render(
    title: str,
    diagnostics: DiagnosticsLike,
    groups: Groups | None,
    comparison: "DataFrame | None",
    sweep: SweepLike | None,
    excerpts: Excerpts,
) -> str:
    score, provenance, topics = diagnostics.score, diagnostics._provenance, diagnostics.topics
    notes = dict.fromkeys(score.notes + diagnostics.likelihood.notes)
    # The cards already list the near-duplicates, under the user's names.
    alarms, shown_elsewhere = provenance["warnings"], "near-duplicate-topics"
    lines = verdict.lines_on_model(diagnostics)
    figures = [line.text for line in lines if line.role == "figure"]
    return _filled(
        "page.html",
        title=title,
        version=core.__version__,
        tables=tables,
        diagnostics=diagnostics,
        groups=groups,
        comparison=comparison,
        sweep=sweep,
        excerpts=excerpts,
        score=score,
        n_real=len(real_topics(topics)),
        size=quantity(n_topics_of(diagnostics), "topic"),
        headline=lines[0].text.removeprefix("In-sample "),
        cautions=[line.text for line in lines if line.role == "caution"],
        figures=figures + verdict.on_labels(diagnostics) + verdict.on_coherence(diagnostics),
        steps=advice.next_steps(diagnostics, comparison, sweep),
        bars=cards.by_size(diagnostics),
        outliers=outlier_share(topics),
        cards=cards.of_topics(diagnostics, groups and groups.shares, excerpts),
        procedure=provenance["procedure"],
        alarms=alarms,
        notes=[note for note in notes if note not in alarms and note.code != shown_elsewhere],
        caveats=provenance["caveats"],
        scale=_scale(score),
        reference=REFERENCES[score._reference],
        has_figures=has_figures,
        on_comparison=None if comparison is None else choices.on_comparison(comparison),
        on_sweep=[] if sweep is None else choices.on_sweep(sweep),
        sweeps_topics=sweep is not None and sweep.setting == N_TOPICS,
        swept=None if sweep is None else setting_in_words(sweep.setting),
        pictures=_pictures(diagnostics, groups, comparison, sweep),
        methods=methods.paragraph(diagnostics, sweep).split("\n\n"),
    )


def render_changes(title: str, changes: ChangesLike, excerpts: Excerpts) -> str:
    rose, fell = (news.changed_topics(changes, change).index for change in ("rose", "fell"))
    labels = changes.intervals.index.get_level_values(1)
    chosen = [*rose[: _MOST_LINES // 2], *fell[: _MOST_LINES // 2]] or None
    with_names = changes.intervals.assign(label=changes.topics["label"].reindex(labels).array)
    return _filled(
        "changes.html",
        title=title,
        tables=tables,
        changes=changes,
        model=methods.model_name(changes._model),
        headline=news.headline_of(changes),
        basis=news.basis_of(changes),
        alarms=[note for note in changes.notes if note.severity == "warning"],
        notes=[note for note in changes.notes if note.severity != "warning"],
        subjects=cards.of_new_subjects(changes, excerpts),
        rose=cards.of_changed_topics(changes, "rose", _MOST_PERIODS),
        fell=cards.of_changed_topics(changes, "fell", _MOST_PERIODS),
        pictures={"shares": _picture(partial(shares, with_names, topics=chosen), 4.2, 4.8)},
    )


def _filled(template: str, **values: object) -> str:
    return printable(_templates().get_template(template).render(values))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tmr2._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = shown
    return environment


def _scale(score: Score) -> dict[str, float] | None:
    """Return the marks of the scale in percent: baseline to reference model, or R² up to 1."""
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
    groups: Groups | None,
    comparison: "DataFrame | None",
    sweep: SweepLike | None,
) -> dict[str, _Picture]:
    pictures = {"documents": _picture(partial(charts.documents, diagnostics), 3.6)}
    if groups is not None:
        height = charts.height_for(groups.fit)
        pictures["groups"] = _picture(partial(charts.groups, groups.fit), height)
    alike = diagnostics._similarities
    if alike and (n_topics := len(alike["topics"])) >= _LEAST_ON_MAP:
        heights = (
            topic_map.height_of(n_topics, each) for each in (topic_map.WIDE, topic_map.NARROW)
        )
        pictures["map"] = _picture(partial(topic_map.draw, diagnostics), *heights)
    if comparison is not None:
        models = comparison.copy()
        models.attrs = {}  # the page has the notes as text
        pictures["comparison"] = _picture(partial(charts.comparison, models), 1.5 + len(models) / 2)
    if sweep is not None:
        pictures["sweep"] = _picture(partial(charts.sweep, sweep), 3.8)
    return pictures


def _picture(draw: Callable[..., Axes], height: float, narrow_height: float = 0) -> _Picture:
    return _Picture(_svg(draw, 8, height), _svg(draw, 3.9, narrow_height or height))


def _svg(draw: Callable[..., Axes], width: float, height: float) -> str:
    """Render a chart as an image, so that no term in it can run a script."""
    # Keep text as text, so that the reader's fonts can draw scripts that matplotlib's fonts lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tmr2"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(ax=figure.subplots())
        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
