"""Plain-language summaries of a sweep and of a comparison between models."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from tmr2._base.notes import quantity
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._report.contents import Rule, SweepLike
from tmr2._report.text import (
    N_TOPICS,
    anchor_row,
    label_of,
    listing,
    setting_in_words,
    value_in_words,
)

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_NAMES, _MOST_VALUES = 5, 8
_CRITERIA: dict[Rule, str] = {
    "peak": "is within one standard error of the best",
    "heldout": "is within one standard error of the best",
    "plateau": "reaches nine tenths of the best gain that these documents can support",
}


def on_sweep(result: SweepLike) -> list[str]:
    """Describe the recommendation, its reason, the plausible alternatives and the stability."""
    choice, subject = result._recommendation, setting_in_words(result.setting)
    value = choice["row"] if isinstance(result.setting, str) else _in_words(result, choice["row"])
    if choice["rule"] == "nothing":
        return [
            f"No {subject} predicts better than a model with no topics, so do not rely on the "
            f"recommended {value}."
        ]
    return [
        f"The recommended {subject} is {value}: {_reason(result)}.",
        *_figures(result),
        *_doubts(result),
        *(note for note in result.notes if note.code == "grid-edge"),
        *_stable_topics(result),
    ]


def _reason(result: SweepLike) -> str:
    choice = result._recommendation
    if choice["n_scored"] == 1:
        return "no other value has a score"
    if choice["rule"] == "best":
        return "it predicts best"
    if choice["rule"] == "labels":
        return (
            "its topics agree best with the given labels, which are a better guide than "
            "prediction when the fits have different vocabularies"
        )
    criterion = _CRITERIA[choice["rule"]]
    if result.setting == N_TOPICS:
        return f"the smallest that {criterion}"
    return (
        f"it gives {quantity(choice['n_topics'], 'topic')}, and no value with fewer topics "
        f"{criterion}"
    )


def _figures(result: SweepLike) -> Iterator[str]:
    choice = result._recommendation
    own, best = (_row(result, choice[name]) for name in ("row", "best"))
    if "predictive_r2" not in own or "predictive_r2" not in best:
        return
    sentence = f"Its predictive R² is {own['predictive_r2']:z.3f}"
    if "predictive_standard_error" in own:
        sentence += f" (standard error {own['predictive_standard_error']:.3f})"
    if choice["rule"] == "labels":
        sentence += f", and its agreement with the labels is {own['label_agreement']:z.2f}"
    elif choice["best"] != choice["row"]:
        where = _in_words(result, choice["best"])
        sentence += f", and the best is {best['predictive_r2']:z.3f}, with {where}"
    yield f"{sentence}."


def _doubts(result: SweepLike) -> Iterator[str]:
    choice = result._recommendation
    if choice["alternatives"] is None or choice["n_scored"] == 1:
        return
    if others := [_in_words(result, row) for row in choice["alternatives"]]:
        if not isinstance(result.setting, str):
            others = [f"({each})" for each in others]
        yield f"The results do not rule out {listing(others, _MOST_VALUES)}."
    else:
        yield "On these documents, every other value with a score is significantly worse."
    if choice["n_splits"] == 1:
        yield (
            "This choice is based on one split, so it ignores the variation between fits, and "
            "another seed may choose differently. Pass folds=5 to include that variation."
        )
    if choice["differ_in_preprocessing"] and choice["rule"] != "labels":
        yield (
            "The fits have different vocabularies, and prediction is only a weak guide to "
            "preprocessing. Pass labels= to choose by agreement with known subjects."
        )


def _stable_topics(result: SweepLike) -> Iterator[str]:
    choice = result._recommendation
    if counts := choice["stable_topics"]:
        n_stable, n_topics = counts
        if n_stable == n_topics > 1:
            yield f"All {n_topics:,} topics of the recommended model are stable across the fits."
        else:
            yield (
                f"Of the recommended model's {quantity(n_topics, 'topic')}, {n_stable:,} "
                f"{'is' if n_stable == 1 else 'are'} stable across the fits."
            )
    elif choice["n_splits"] == 1:
        yield (
            "The stability of the topics was not tested, because that needs several different "
            "fits. Pass folds=5, or call tmr2.evaluate on the recommended model."
        )


def _in_words(result: SweepLike, row: object) -> str:
    return value_in_words(result.setting, row)


def _row(result: SweepLike, wanted: object) -> dict[Any, Any]:
    """Look up a row by its formatted name, because a MultiIndex stores None as NaN."""
    names = (_in_words(result, row) for row in result.table.index)
    return dict(zip(names, result.table.to_dict("records"), strict=True)).get(
        _in_words(result, wanted), {}
    )


def on_comparison(table: DataFrame) -> str:
    """Say which model predicts best. Return "" for an in-sample table or a single model."""
    if not {"difference", "difference_low", "difference_high"} <= set(table):
        return ""
    ranked = table.dropna(subset="difference")
    ranked = ranked.sort_values("difference", ascending=False, kind="stable")
    if len(ranked) < 2:
        return ""
    if "gain" in ranked and (ranked["gain"] < NEGLIGIBLE_GAIN).all():
        return "None of the models predicts better than a model with no topics."
    if ranked["difference_high"].isna().any():
        return (
            "The models were not all scored on the same counts, so the differences do not show "
            "which is best."
        )
    leader, *_ = ranked.index
    if "refitted" in ranked and not ranked["refitted"].iloc[0]:
        return (
            f"{label_of(leader)} has the highest score. But it kept its labels and was not "
            "refitted, so its score is only an upper bound and does not show that it is better."
        )
    if (anchor := anchor_row(ranked)) is None:  # the user removed that row
        return f"Of these models, {label_of(leader)} predicts best."

    others, name = ranked.drop(index=[anchor]), label_of(anchor)
    ahead = others.index[others["difference_low"] > 0]
    level = others.index[(others["difference_low"] <= 0) & (others["difference_high"] >= 0)]
    sentences = [f"{name} predicts best."]
    if ranked["difference"].iloc[0] > 0:
        sentences = [
            f"{label_of(leader)} predicts best where it could be fitted, but it failed in some "
            f"folds, so the differences are measured from {name}."
        ]
    if len(ahead):
        sentences.append(f"The lead of {_names(ahead)} over {name} is statistically significant.")
    if len(level):
        sentences.append(f"The difference between {name} and {_names(level)} is not significant.")
    elif not len(ahead):
        sentences.append("Its lead is statistically significant.")
    return " ".join(sentences)


def _names(labels: Iterable[object]) -> str:
    return listing(list(map(label_of, labels)), _MOST_NAMES)
