"""Users' terms and labels, as a page or a picture can hold them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from tmr2._base.errors import InputError
from tmr2._tables.foreign import is_dataframe, is_missing

if TYPE_CHECKING:
    from pandas import DataFrame

OUTLIERS = "Outliers"


def is_outlier_bin(topic: Hashable) -> bool:
    """BERTopic, HDBSCAN and their like number it -1."""
    return str(topic) == "-1"


def topic_names(topics: DataFrame) -> dict[Hashable, str]:
    """Each topic's id with its label, unless that begins with it."""

    def name(topic: Hashable, label: str) -> str:
        is_whole = label == str(topic) or label.startswith(f"{topic}_") or is_outlier_bin(topic)
        return label if is_whole else f"{topic}: {label}"

    # Formats 1 to 3 have no labels.
    labels = topics.get("label", map(default_label, topics.index, topics["top_terms"]))
    return {
        topic: name(topic, str(label)) for topic, label in zip(topics.index, labels, strict=True)
    }


def default_label(topic: Hashable, top_terms: Sequence[object]) -> str:
    return OUTLIERS if is_outlier_bin(topic) else ", ".join(map(str, top_terms[:3]))


def listing(items: Sequence[object], most: int) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    *first, last = map(str, items[:most])
    if items[most:]:
        first, last = [*first, last], f"{len(items) - most:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def label_of(value: object) -> str:
    """Of a document or a group."""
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


def require_comparison(table: object, subject: str) -> None:
    if not (is_dataframe(table) and len(table) and {"r2", "baseline"} <= set(table.columns)):
        raise InputError(f"{subject} needs the table of tmr2.compare or tmr2.cross_validate.")
