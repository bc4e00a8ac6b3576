"""The verdict on a model and on its topics, in plain sentences."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

from tmr2._base.notes import quantity
from tmr2._metrics.score import NEGLIGIBLE_GAIN, REFERENCES, Score, gain_of
from tmr2._report.contents import (
    DiagnosticsLike,
    has_figures,
    is_agreement_held_out,
    n_topics_of,
    real_topics,
)
from tmr2._report.doubts import doubts_of
from tmr2._report.text import (
    is_outlier_bin,
    listing,
    listing_of_sets,
    short_label,
    shown,
    topic_names,
)

# Above this relative gain, `improve` is unlikely to find much better topics.
_WELL_FITTED = 0.9
_MOST_TOPICS, _MOST_DOCUMENTS = 12, 5


class Line(NamedTuple):
    """A sentence of the verdict. Its role decides where it appears in the report."""

    role: Literal["headline", "caution", "advice", "figure"]
    text: str


def on_model(result: DiagnosticsLike) -> list[str]:
    """Say how well the model does. The first sentence is the headline."""
    return [line.text for line in lines_on_model(result)]


def lines_on_model(result: DiagnosticsLike) -> list[Line]:
    return [*_on_score(result), *(Line("caution", text) for text in _on_dominant_documents(result))]


def _on_dominant_documents(result: DiagnosticsLike) -> Iterator[str]:
    if not (labels := result._dominant_documents):
        return
    is_one = len(labels) == 1
    subject = "One document has" if is_one else f"{len(labels):,} documents have"
    it, it_is = ("it", "it is") if is_one else ("them", "they are")
    names = listing([f"“{short_label(label)}”" for label in labels], _MOST_DOCUMENTS)
    line = f"{subject} far larger counts than the others, so the scores give {it} less weight: "
    line += f"{names}."
    if result._provenance["procedure"]:  # so the model was trained on these documents
        line += f" If {it_is} spam, remove {it} and fit again, because spam harms training."
    yield line


def _on_score(result: DiagnosticsLike) -> Iterator[Line]:
    score, procedure = result.score, result._provenance["procedure"]
    if math.isnan(score) or not procedure or not score.interval:
        kind = "" if score.kind == "predictive" or math.isnan(score) else "In-sample "
        yield Line("headline", kind + score._headline())
        yield from (Line("figure", text) for text in score._context())
        return

    has_outliers, n_topics = any(map(is_outlier_bin, result.topics.index)), n_topics_of(result)
    topics, ending = f"The model's {quantity(n_topics, 'topic')}", "s" * (n_topics == 1)
    at_most = "" if procedure["is_refitted"] else "at most "
    reference, gains = REFERENCES[score._reference].phrase, score.gain >= NEGLIGIBLE_GAIN
    low, high = result._gain_interval or (math.nan, math.nan)
    removed = (
        f"remove{ending} {at_most}{score.gain:.1%} of the error of a model with no topics "
        f"(95% interval {low:.1%} to {high:.1%})"
    )
    if not gains:
        yield Line("headline", f"{topics} predict{ending} no better than no topics at all.")
    elif score._relative_interval:
        interval = "95% interval {:.0%} to {:.0%}".format(*score._relative_interval)
        yield Line(
            "headline",
            f"{topics} predict{ending} {at_most}{score.relative_gain:.0%} as well as {reference} "
            f"({interval}).",
        )
        yield Line("figure", f"{'It' if ending else 'They'} {removed}.")
    else:
        yield Line("headline", f"{topics} {removed}.")
    if gains and not low > 0:
        yield Line("caution", "This gain is not statistically significant, so it could be chance.")
    if gains and at_most:
        yield Line(
            "caution",
            "This gain is only an upper bound. The cluster labels were kept, and they were made "
            "from all documents, so they can overstate the gain, even on random text. To test the "
            "gain, pass a function train(documents, seed) that repeats the clustering.",
        )
    if math.isnan(score.relative_gain) and not math.isnan(score.reference_r2):
        yield Line(
            "caution",
            f"{reference.capitalize()} has no significant gain on this corpus, so there is no "
            "relative gain.",
        )
    elif not gains and score._relative_interval:
        gain = gain_of(score.reference_r2, score.baseline)
        yield Line(
            "caution",
            f"A better fit is possible: {reference} removes {gain:.1%} of the error of a model "
            "with no topics.",
        )
    if procedure["improvement"] == "repair" and _is_short_of_reference(score):
        yield Line("advice", "tmr2.improve(model, corpus) will probably find better topics.")
    how = (
        "a refit that had not seen it"
        if procedure["is_refitted"]
        else "the clusters of the other documents"
    )
    yield Line(
        "figure",
        f"Predictive R² is {score:z.3f}, against {score.baseline:z.3f} for a model with no "
        f"topics. Each of {quantity(score.n_documents, 'document')} was predicted by {how}.",
    )
    fewest, most = procedure["n_topics"]
    if not fewest <= score.n_topics <= most:  # fewer documents may give fewer clusters
        span = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        yield Line(
            "caution",
            f"These scores come from refits with {span} topics, but the model has "
            f"{score.n_topics:,}{' including its outliers' * has_outliers}.",
        )


def _is_short_of_reference(score: Score) -> bool:
    interval = score._relative_interval
    return bool(interval and interval[1] < 1 and score.relative_gain < _WELL_FITTED)


def on_labels(result: DiagnosticsLike) -> list[str]:
    """Say how well the topics agree with the user's labels, if there are any."""
    if math.isnan(result.label_agreement):
        return []
    kind = "held-out document" if is_agreement_held_out(result) else "document"
    return [
        f"Agreement with the given labels is {result.label_agreement:z.2f}, on "
        f"{quantity(result._n_labelled, kind)} (adjusted mutual information: 0 is chance, and 1 "
        "is a perfect match)."
    ]


def on_coherence(result: DiagnosticsLike) -> list[str]:
    """Report the mean c_v, if it was requested."""
    if not has_figures(result.topics, "c_v"):
        return []
    c_v, c_npmi = real_topics(result.topics)[["c_v", "c_npmi"]].mean()
    return [f"The topics' mean coherence is {shown(c_v)} by c_v, and {shown(c_npmi)} by c_npmi."]


def on_topics(result: DiagnosticsLike) -> list[str]:
    """Say which topics are doubtful, and why."""
    if math.isnan(result.score):
        return []
    names = {topic: f"“{name}”" for topic, name in topic_names(result.topics).items()}

    def named(topics: Iterable[Hashable]) -> str:
        return listing([names.get(topic, topic) for topic in topics], _MOST_TOPICS)

    lines, merits = [], []
    for doubt in doubts_of(result):
        if len(doubt.topics):
            lines.append(f"{doubt.statement()}: {named(doubt.topics)}.")
        elif doubt.merit:
            merits.append(doubt.merit)
    if sets := result._near_duplicates:
        lines.append(f"Near-duplicates: {listing_of_sets(list(map(named, sets)))}.")
    procedure = result._provenance["procedure"]
    if sets and procedure and procedure["improvement"] == "merge":
        lines.append("tmr2.improve(model, corpus) tests which of the topics to merge.")
    if procedure and not result.refitted:
        lines.append(
            "The cluster labels were kept, so the stability of the clusters was not tested."
        )
    elif merits and has_gain(result):
        distinct = "" if sets or sets is None else ", and no two are near-duplicates"
        lines.append(f"Every topic {' and '.join(merits)}{distinct}.")
    return lines


def has_gain(result: DiagnosticsLike) -> bool:
    interval = result._gain_interval
    return result.score.gain >= NEGLIGIBLE_GAIN and (interval is None or interval[0] > 0)
