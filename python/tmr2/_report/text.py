"""Users' terms and labels, and the verdict on a comparison, as words for a page or a plot."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tmr2._base.errors import InputError
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._tables.foreign import is_dataframe, is_missing

if TYPE_CHECKING:
    from pandas import DataFrame

    from tmr2._diagnostics.result import Diagnostics

OUTLIERS = "Outliers"

_MOST_NAMES = 5


def is_outlier_bin(topic: Hashable) -> bool:
    """Whether a topic is the bin of outliers, which BERTopic and HDBSCAN number -1."""
    return str(topic) == "-1"


def topic_names(topics: DataFrame) -> dict[Hashable, str]:
    """Each topic's id with its label, unless that begins with it."""

    def name(topic: Hashable, label: str) -> str:
        is_whole = label == str(topic) or label.startswith(f"{topic}_") or is_outlier_bin(topic)
        return label if is_whole else f"{topic}: {label}"

    return {topic: name(topic, str(label)) for topic, label in topics["label"].items()}


def has_gains(diagnostics: Diagnostics) -> bool:
    """Whether diagnostics have gains. Those that format 1 stored have none."""
    return "baseline" in diagnostics._given


def default_label(topic: Hashable, top_terms: Sequence[object]) -> str:
    return OUTLIERS if is_outlier_bin(topic) else ", ".join(map(str, top_terms[:3]))


def listing(items: Sequence[object], most: int) -> str:
    """The items in words, such as "a, b and c" or "a, b and 7 more"."""
    *first, last = map(str, items[:most])
    if items[most:]:
        first, last = [*first, last], f"{len(items) - most:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def label_of(value: object) -> str:
    """The label of a document or a group, as text."""
    import pandas as pd

    if isinstance(value, tuple):
        return " · ".join(map(label_of, value))
    if is_missing(value):
        return "(missing)"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def shown(value: Any, form: str = ".3f") -> str:
    if is_missing(value) or not math.isfinite(value):
        return "–"
    return format(value, f"z{form}" if "." in form else form)  # z: no -0.00


def verdict(table: DataFrame) -> str:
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
    if (reference := _reference_of(ranked)) is None:  # the user took that row out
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


def gap_to(table: DataFrame) -> str:
    """The name of the row that gaps are measured from. One that failed in a fold may lead it."""
    reference = _reference_of(table)
    is_behind = reference is not None and (table["difference"] > 0).any()
    return label_of(reference) if is_behind else "the best"


def _reference_of(table: DataFrame) -> Hashable | None:
    """The row from which the differences are measured."""
    gaps = table.filter(["difference", "difference_low", "difference_high"])
    exact = table[(gaps == 0).all(axis="columns")]
    if "n_documents" in exact:  # its twin may have failed in a fold
        exact = exact.nlargest(1, "n_documents")
    return next(iter(exact.index), None)


def _names(labels: Iterable[object]) -> str:
    return listing(list(map(label_of, labels)), _MOST_NAMES)


def require_comparison(table: object, subject: str) -> None:
    if not (is_dataframe(table) and len(table) and {"r2", "baseline"} <= set(table.columns)):
        raise InputError(f"{subject} needs the table of tmr2.compare or tmr2.cross_validate.")
