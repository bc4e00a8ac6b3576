"""What a report says of a model. These are plain values, since results store them."""

import numbers
from collections.abc import Hashable, Mapping
from typing import TypedDict

import numpy as np


class Description(TypedDict):
    model: str  # its class
    toolkit: str  # with the version, once the registry has added it
    settings: dict[str, str]
    topic_labels: dict[Hashable, str]  # the toolkit's own, by each topic's id


def described(
    model: object,
    settings: Mapping[str, object],
    topic_labels: Mapping[Hashable, str] | None = None,
) -> Description:
    """``model`` may be its name. Settings that a few words cannot state are left out."""
    texts = {name: _stated(value) for name, value in settings.items()}
    return {
        "model": model if isinstance(model, str) else type(model).__name__,
        "toolkit": "",
        "settings": {name: text for name, text in texts.items() if text},
        "topic_labels": dict(topic_labels or {}),
    }


def attributes(owner: object, *names: str) -> dict[str, object]:
    """Those that it has, by names without their underscores at either end."""
    return {name.strip("_"): getattr(owner, name) for name in names if hasattr(owner, name)}


def _stated(value: object) -> str:
    if isinstance(value, str | bool | numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return f"{float(value):.3g}"
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "iuf":
        return " to ".join(dict.fromkeys(map(_stated, (value.min(), value.max()))))
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(map(_stated, value))
    return str(value) if is_pair else ""
