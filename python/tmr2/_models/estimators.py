"""Refit objects with scikit-learn's interface, including parts of other toolkits' models."""

import copy
import inspect
import numbers
from collections.abc import Mapping
from typing import Any


def settings_of_estimator(estimator: Any) -> dict[str, object]:
    """Return the settings of an estimator and its steps, without the steps and the seeds."""
    parameters = estimator.get_params() if hasattr(estimator, "set_params") else {}
    return {
        name: value
        for name, value in parameters.items()
        if not hasattr(value, "get_params")
        and name.rpartition("__")[2] not in ("steps", "memory", "random_state")
    }


def seed_of_estimators(*estimators: Any) -> int | None:
    """Find the first seed that the user gave to any of these estimators or their steps."""
    seeds = (each.get_params()[name] for each in estimators for name in names_of_seeds(each))
    return next((int(seed) for seed in seeds if isinstance(seed, numbers.Integral)), None)


def unfitted_copy(estimator: Any, settings: Mapping[str, object], seed: int) -> Any:
    """Make an unfitted copy of an estimator, with these settings and this seed in every step."""
    twin = _without_fit(estimator)
    if not hasattr(twin, "set_params"):
        return twin
    seeds = dict.fromkeys(names_of_seeds(twin), seed)
    return twin.set_params(**_without_fit(dict(settings)), **seeds)


def fitted_copy(estimator: Any) -> Any:
    """Copy a fitted estimator but share its functions, whose owners may not be copyable."""
    functions = filter(callable, settings_of_estimator(estimator).values())
    return copy.deepcopy(estimator, {id(function): function for function in functions})


def is_frozen(estimator: object) -> bool:
    """Detect scikit-learn's FrozenEstimator by name, because older releases do not have it."""
    return type(estimator).__name__ == "FrozenEstimator"


def _without_fit(value: Any) -> Any:
    """Clone an estimator. scikit-learn's `clone` loses ``**kwargs`` and copies every function."""
    if type(value) in (list, tuple, set):
        return type(value)(map(_without_fit, value))
    if type(value) is dict:
        return {key: _without_fit(each) for key, each in value.items()}
    if isinstance(value, type) or is_frozen(value):
        return value
    if not hasattr(value, "get_params"):
        return copy.deepcopy(value) if hasattr(value, "fit") else value
    twin = type(value)(**(arguments := _without_fit(value.get_params(deep=False))))
    # Arguments passed through **kwargs have become attributes. An attribute is fitted state if its
    # name ends in an underscore, or if it is private and starts as None.
    takes_more = inspect.getfullargspec(type(value).__init__).varkw
    for name, default in list(vars(twin).items()) if takes_more else ():
        is_state = name.endswith("_") or (name.startswith("_") and default is None)
        if not (is_state or name in arguments):
            setattr(twin, name, _without_fit(getattr(value, name)))
    if hasattr(value, "_sklearn_output_config"):  # written by `set_output`
        twin._sklearn_output_config = dict(value._sklearn_output_config)
    return twin


def names_of_seeds(estimator: Any) -> list[str]:
    names = estimator.get_params() if hasattr(estimator, "set_params") else ()
    return [name for name in names if name.rpartition("__")[2] == "random_state"]


def settings_of_parts(parts: Mapping[str, object]) -> dict[str, object]:
    """Return the settings of a model's parts, such as its clusterer, keyed by "part__setting"."""
    return {
        f"{name}__{key}": value
        for name, part in parts.items()
        for key, value in settings_of_estimator(part).items()
    }


def arguments_from(
    parts: Mapping[str, object], settings: Mapping[str, object], seed: int
) -> dict[str, object]:
    """Build a new model's arguments: configured copies of its parts, and its own settings."""
    arguments = {key: value for key, value in settings.items() if "__" not in key}
    for name, part in parts.items():
        prefix = f"{name}__"
        own = {
            key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)
        }
        arguments[name] = unfitted_copy(part, own, seed)
    return arguments
