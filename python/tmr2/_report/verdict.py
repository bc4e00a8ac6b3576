"""The verdicts in plain sentences: on a model, on its topics, and on a comparison or a sweep."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tmr2._base.notes import quantity
from tmr2._metrics.score import NEGLIGIBLE_GAIN, gain_of
from tmr2._report.contents import (
    DiagnosticsLike,
    SweepLike,
    has_figures,
)
from tmr2._report.text import (
    N_TOPICS,
    is_outlier_bin,
    label_of,
    listing,
    listing_of_sets,
    reference_row,
    setting_in_words,
    topic_names,
)

if TYPE_CHECKING:
    from pandas import DataFrame, Index


# A topic is of no use below this share of the topics' mean gain. Chance is already out of the own
# gain, which can therefore have a lower bar. docs/study.md tests that, and the bar for stability.
_LEAST_SHARE_OF_MEAN = {"own_gain": 0.02, "gain": 0.1}
_LEAST_STABILITY = 0.5
_MOST_TOPICS, _MOST_NAMES = 12, 5


def on_model(result: DiagnosticsLike) -> list[str]:
    """How well the model does. The first sentence is the headline."""
    score, procedure = result.score, result._provenance["procedure"]
    if math.isnan(score) or not procedure or not score.interval:
        kind = "" if score.kind == "predictive" or math.isnan(score) else "In-sample "
        return [kind + score._headline(), *score._context()]

    has_outliers = any(map(is_outlier_bin, result.topics.index))
    n_topics = score.n_topics // result._provenance["n_groups"] - has_outliers
    topics, ending = f"The model's {quantity(n_topics, 'topic')}", "s" * (n_topics == 1)
    low, high = (gain_of(end, score.baseline) for end in score.interval)
    removed = (
        f"remove{ending} {score.gain:.1%} of the error of a model with no topics "
        f"(95% interval {max(low, 0):.1%} to {high:.1%})"
    )
    if not score.gain >= NEGLIGIBLE_GAIN:
        lines = [f"{topics} predict{ending} no better than no topics."]
    elif score._relative_interval:
        interval = "95% interval {:.0%} to {:.0%}".format(*score._relative_interval)
        lines = [
            f"{topics} predict{ending} {score.relative_gain:.0%} as much as looking up the most "
            f"similar documents does ({interval}).",
            f"{'It' if ending else 'They'} {removed}.",
        ]
    else:
        lines = [f"{topics} {removed}."]
    if score.gain >= NEGLIGIBLE_GAIN and not low > 0:
        lines.append("That much could be chance.")
    if math.isnan(score.relative_gain) and not math.isnan(score.reference_r2):
        lines.append(
            "Looking up the most similar documents gains nothing beyond chance here, so it is no "
            "yardstick."
        )
    elif not score.gain >= NEGLIGIBLE_GAIN and score._relative_interval:
        gain = gain_of(score.reference_r2, score.baseline)
        lines.append(f"Looking up the most similar documents does: its gain is {gain:.1%}.")
    how = "a refit that had not seen it" if procedure["is_refitted"] else "the others' clusters"
    lines.append(
        f"Predictive R² is {score:z.3f}, against {score.baseline:z.3f} with no topics. Each of "
        f"{quantity(score.n_documents, 'document')} was predicted by {how}."
    )
    fewest, most = procedure["n_topics"]
    if not fewest <= score.n_topics <= most:  # as when fewer documents make fewer clusters
        span = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        lines.append(
            f"These figures are of refits with {span} topics, where the model has "
            f"{score.n_topics:,}{' with its outliers' * has_outliers}."
        )
    return lines


def on_labels(result: DiagnosticsLike) -> list[str]:
    """How far the topics agree with the user's labels, if there are any."""
    if math.isnan(result.label_agreement):
        return []
    kind = "held-out document" if result._provenance["procedure"] else "document"
    return [
        f"Agreement with the given labels is {result.label_agreement:z.2f}, on "
        f"{quantity(result._n_labelled, kind)}; 0 is chance, and 1 is the same grouping."
    ]


def on_topics(result: DiagnosticsLike) -> list[str]:
    """Which topics are doubtful, and why."""
    if math.isnan(result.score):
        return []
    names = {topic: f"“{name}”" for topic, name in topic_names(result.topics).items()}

    def named(topics: Iterable[Hashable]) -> str:
        return listing([names.get(topic, topic) for topic in topics], _MOST_TOPICS)

    lines, merits = [], []
    for check in _checks(result):
        if n := len(check.failing):
            fault = check.fault_of_one if n == 1 else check.fault
            lines.append(f"{quantity(n, 'topic')} {fault}: {named(check.failing)}.")
        else:
            merits.append(check.merit)
    if sets := result._near_duplicates:
        lines.append(f"Near-duplicates: {listing_of_sets(list(map(named, sets)))}.")
    if merits and result.score.gain >= NEGLIGIBLE_GAIN:
        distinct = "" if sets or sets is None else ", and no two are near-duplicates"
        lines.append(f"Every topic {' and '.join(merits)}{distinct}.")
    if result._provenance["procedure"] and not result.refitted:
        lines.append("The labels were kept, so whether the clusters come back was not tested.")
    return lines


class _Check(NamedTuple):
    failing: Index
    fault_of_one: str
    fault: str
    merit: str


def _checks(result: DiagnosticsLike) -> Iterator[_Check]:
    table = result.topics
    # A slot that a nonparametric model keeps for a dead topic has no words, and no neighbour.
    is_live = (table["prevalence"] > 0) | table["nearest_topic"].notna()
    table = table[is_live & ~table.index.map(is_outlier_bin).to_numpy(bool)]
    column = "own_gain" if "own_gain" in table else "gain"
    if not has_figures(table, column):
        return
    if result.refitted:
        lost = table["stability"][table["stability"] < _LEAST_STABILITY].sort_values().index
        back = "come back in refits"
        yield _Check(lost, f"does not {back}", f"do not {back}", "comes back in refits")
    least = _LEAST_SHARE_OF_MEAN[column] * max((table[column] * table["prevalence"]).sum(), 0)
    idle = table.index[(table[column] <= least) | (table["prevalence"] == 0)]
    verb = "predict" if result.score.kind == "predictive" else "explain"
    faults = f"{verb}s next to nothing", f"{verb} next to nothing"
    yield _Check(idle, *faults, f"helps to {verb} its documents")


def on_sweep(result: SweepLike) -> str:
    """Says which value is recommended, and by which rule."""
    subject = setting_in_words(result.setting)
    gains = result.table.get("gain")
    if gains is not None and not gains.max() >= NEGLIGIBLE_GAIN:
        return (
            f"No {subject} predicts better than no topics, so the recommended "
            f"{result.recommended} means little."
        )
    sizes = result.table.get(N_TOPICS)
    rule = "comes within one standard error of the best"
    if not result._has_peak:
        rule = "has nearly all the gain that these documents can support"
    if sizes is None:
        rule = f"the smallest that {rule}"
    elif sizes.nunique() > 1:
        size = quantity(sizes.iloc[list(sizes.index).index(result.recommended)], "topic")
        rule = f"it gives {size}, and no value with fewer {rule}"
    else:
        rule = "it predicts best"
    return f"The recommended {subject} is {result.recommended}: {rule}."


def on_comparison(table: DataFrame) -> str:
    """Says which model predicts best. An in-sample table or a single model gives nothing."""
    if not {"difference", "difference_low", "difference_high"} <= set(table):
        return ""
    ranked = table.dropna(subset="difference")
    ranked = ranked.sort_values("difference", ascending=False, kind="stable")
    if len(ranked) < 2:
        return ""
    if "gain" in ranked and (ranked["gain"] < NEGLIGIBLE_GAIN).all():
        return "None of them predicts better than no topics."
    if ranked["difference_high"].isna().any():
        return "They were not all scored on the same counts, so the gaps do not tell which is best."
    leader, *_ = ranked.index
    if (reference := reference_row(ranked)) is None:  # the user took that row out
        return f"Of these, {label_of(leader)} predicts best."

    others, name = ranked.drop(index=[reference]), label_of(reference)
    ahead = others.index[others["difference_low"] > 0]
    level = others.index[(others["difference_low"] <= 0) & (others["difference_high"] >= 0)]
    sentences = [f"{name} predicts best."]
    if ranked["difference"].iloc[0] > 0:
        sentences = [
            f"{label_of(leader)} predicts best where it could be fitted, but it failed in some "
            f"folds, so the gaps are to {name}."
        ]
    if len(ahead):
        sentences.append(f"The lead of {_names(ahead)} over {name} is beyond chance.")
    if len(level):
        sentences.append(f"These documents cannot tell {name} from {_names(level)}.")
    elif not len(ahead):
        sentences.append("Its lead is beyond chance.")
    return " ".join(sentences)


def _names(labels: Iterable[object]) -> str:
    return listing(list(map(label_of, labels)), _MOST_NAMES)
