"""Advice on what to do next with a model, with the most urgent step first."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tmr2._report import choices, verdict
from tmr2._report.contents import DiagnosticsLike, SweepLike, n_topics_of, outlier_share
from tmr2._report.doubts import doubts_of
from tmr2._report.text import N_TOPICS

if TYPE_CHECKING:
    from pandas import DataFrame

_MANY_OUTLIERS = 0.2


def next_steps(
    result: DiagnosticsLike, comparison: "DataFrame | None", sweep: SweepLike | None
) -> list[str]:
    steps = [*_on_model(result), *_on_choices(result, comparison, sweep), *_on_topics(result)]
    return steps or ["Read the topics below, and give them names of your own with names=."]


def _on_model(result: DiagnosticsLike) -> Iterator[str]:
    if result._provenance["warnings"]:
        yield "Resolve the warnings above first, because they may change every score."
    if math.isnan(result.score):
        return
    if not verdict.has_gain(result):
        yield (
            "Do not rely on these topics yet. They are not significantly better than a model with "
            "no topics."
        )
    if result.score.kind != "predictive":
        yield "Test the model on documents that it has not seen, with tmr2.evaluate(model, corpus)."
    for line in verdict.lines_on_model(result):
        if line.role == "advice":
            yield f"Look for a better model: {line.text}"


def _on_choices(
    result: DiagnosticsLike, comparison: "DataFrame | None", sweep: SweepLike | None
) -> Iterator[str]:
    if comparison is not None and (winner := choices.on_comparison(comparison)):
        yield f"Choose among the models that were compared: {winner}"
    if sweep is not None:
        recommended, n_topics = choices.on_sweep(sweep)[0], n_topics_of(result)
        is_other = sweep.setting == N_TOPICS and sweep.recommended != n_topics
        yield recommended + f" This model has {n_topics:,}." * is_other


def _on_topics(result: DiagnosticsLike) -> Iterator[str]:
    doubts = [] if math.isnan(result.score) else [d for d in doubts_of(result) if len(d.topics)]
    if doubts:
        statements = "; ".join(doubt.statement() for doubt in doubts)
        yield f"Check the topics that are marked below, before you report them: {statements}."
    if any(doubt.kind == "unreadable" for doubt in doubts):
        yield (
            "If the topics that are hard to read have very frequent words, remove those words and "
            "fit again."
        )
    if sets := result._near_duplicates:
        procedure = result._provenance["procedure"]
        can_merge = procedure and procedure["improvement"] == "merge"
        remedy = (
            "tmr2.improve(model, corpus) tests which to merge" if can_merge else "try fewer topics"
        )
        yield f"{sum(map(len, sets)):,} topics are near-duplicates of others; {remedy}."
    if outlier_share(result.topics) >= _MANY_OUTLIERS:
        yield "Many documents are outliers. Read some to see what the topics miss."
