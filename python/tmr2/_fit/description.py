"""The description of a model in a report. It has only plain values, because results store it."""

import inspect
import numbers
import re
from collections.abc import Collection, Hashable, Mapping
from typing import TypedDict

import numpy as np


class Description(TypedDict):
    model: str  # the name of its class
    toolkit: str  # the registry fills in the name and version
    settings: dict[str, str]
    topic_labels: dict[Hashable, str]  # the toolkit's labels, by topic id


def description_of(
    model: object,
    settings: Mapping[str, object],
    topic_labels: Mapping[Hashable, str] | None = None,
) -> Description:
    """Describe a model, or a model's name. Lists and functions are mentioned but not stored."""
    texts = {name: _stated(value) for name, value in settings.items()}
    return {
        "model": model if isinstance(model, str) else type(model).__name__,
        "toolkit": "",
        "settings": {name: text for name, text in texts.items() if text},
        "topic_labels": dict(topic_labels or {}),
    }


def stated_options(options: Mapping[str, object], per_document: Collection[str]) -> dict[str, str]:
    """Describe a call's options. Their data may be private, so it is mentioned but not stored."""
    given = {name: value for name, value in options.items() if value is not None}
    return {
        name: "(a value for each document)"
        if name in per_document
        else _stated(value) or type(value).__name__
        for name, value in given.items()
    }


def attributes(owner: object, *names: str) -> dict[str, object]:
    """Read the listed attributes that ``owner`` has, and strip underscores from their names."""
    return {name.strip("_"): getattr(owner, name) for name in names if hasattr(owner, name)}


def changed_settings(owner: object) -> dict[str, object]:
    """Return the constructor arguments that an object keeps and that differ from the defaults."""
    changed = {}
    for name, parameter in inspect.signature(type(owner)).parameters.items():
        default = parameter.default
        value = getattr(owner, name, getattr(owner, f"_{name}", default))
        is_plain = isinstance(value, str | tuple | numbers.Number | np.dtype)
        is_default = value == default if is_plain else value is default
        if default is not parameter.empty and not is_default:
            changed[name] = value
    return changed


def vectorizer_settings(vectorizer: object) -> dict[str, object]:
    return attributes(vectorizer, "min_df", "max_df", "ngram_range") | changed_settings(vectorizer)


def _stated(value: object) -> str:
    """Format a setting as it would be typed, since max_df=1.0 and max_df=1 differ in meaning."""
    if isinstance(value, str):
        return value if re.fullmatch(r"[\w, -]+", value) else repr(value)
    if isinstance(value, numbers.Real | np.bool_ | np.dtype):
        return str(value)
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "iuf":
        low, high = value.min(), value.max()
        return str(low) if low == high else f"{low:.3g} to {high:.3g}"
    if isinstance(value, tuple | list) and all(isinstance(part, int | float) for part in value):
        return str(value)
    if isinstance(value, type):
        return value.__name__
    if callable(value):
        return "(a function)"
    return f"(a list of {len(value):,})" if isinstance(value, Collection) else ""
