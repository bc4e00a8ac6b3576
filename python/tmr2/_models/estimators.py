"""Refits of anything that has scikit-learn's interface: its own models, and others' parts."""

from collections.abc import Mapping
from typing import Any


def settings_of_estimator(estimator: Any) -> dict[str, object]:
    """Its settings and those of its steps, without the steps themselves and the seeds."""
    parameters = estimator.get_params() if hasattr(estimator, "set_params") else {}
    return {
        name: value
        for name, value in parameters.items()
        if not hasattr(value, "get_params")
        and name.rpartition("__")[2] not in ("steps", "memory", "random_state")
    }


def unfitted_copy(estimator: Any, settings: Mapping[str, object], seed: int) -> Any:
    """A copy with these settings, in which every step has this seed."""
    from sklearn.base import clone

    twin = clone(estimator, safe=False)  # which copies any other object as it is
    if not hasattr(twin, "set_params"):
        return twin
    seeds = {name: seed for name in twin.get_params() if name.rpartition("__")[2] == "random_state"}
    return twin.set_params(**clone(dict(settings), safe=False), **seeds)


def settings_of_parts(parts: Mapping[str, object]) -> dict[str, object]:
    """The settings of a model's parts, such as its clusterer, each under "part__setting"."""
    return {
        f"{name}__{key}": value
        for name, part in parts.items()
        for key, value in settings_of_estimator(part).items()
    }


def arguments_from(
    parts: Mapping[str, object], settings: Mapping[str, object], seed: int
) -> dict[str, object]:
    """The arguments of a new model: copies of its parts with their settings, and the other ones."""
    arguments = {key: value for key, value in settings.items() if "__" not in key}
    for name, part in parts.items():
        prefix = f"{name}__"
        own = {
            key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)
        }
        arguments[name] = unfitted_copy(part, own, seed)
    return arguments
