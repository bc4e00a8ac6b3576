"""The effective settings of a tomotopy model, and the values that it cannot take."""

import enum
import itertools
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tomotopy as tp

from tmr2._base.errors import InputError, refusal

_NO_SETTINGS = "version", "corpus", "transform"
# tomotopy 0.14 ignores these arguments of an MGLDAModel, and gives it one topic of each kind.
_IGNORED = "k_g", "k_l", "t"
_PRIOR = re.compile(r"(sub|smoothing_)?alpha(_m?[gl])?|eta(_[gl])?|gamma|sigma0?|nu_sq|\w+_var")
_SMALLEST, _LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
_MOST_TOPICS = 2**15 - 1
_RANGES = {
    **dict.fromkeys(("k", "k1", "k2", "k_g", "k_l", "initial_k", "t"), (1, _MOST_TOPICS)),
    **dict.fromkeys(("latent_topics", "degrees"), (0, _MOST_TOPICS)),
    **dict.fromkeys(("rm_top", "burn_in", "optim_interval", "num_tmn_samples"), (0, 2**31)),
    "topics_per_label": (1, _MOST_TOPICS),
    "depth": (2, _MOST_TOPICS),
    "num_beta_samples": (1, 2**31),
    "p": (0, 2**31),
    "alpha_epsilon": (0, 1),
    **dict.fromkeys(("phi_var", "lr_a", "lr_b", "lr_c"), (0, _LARGEST)),
}


def arguments_of(model: Any) -> dict[str, Any]:
    """Return the arguments with which a model was constructed. A copy has none."""
    made_with = getattr(model, "init_params", None) or {}
    arguments = {n: _plain(value) for n, value in made_with.items() if n not in _NO_SETTINGS}
    if isinstance(model, tp.MGLDAModel) and arguments:
        arguments |= {name: getattr(model, name) for name in _IGNORED}
    return arguments


def _plain(value: object) -> object:
    """Convert an argument to Python's types. tomotopy 0.13 saved a single prior as an array."""
    if isinstance(value, np.ndarray):
        return value.item() if value.size == 1 and value.dtype.kind == "f" else value.tolist()
    return value.value if isinstance(value, enum.Enum) else value


def require_safe(settings: Mapping[str, Any], documents: Sequence[list[str]]) -> None:
    """Reject values that would make tomotopy crash the process and lose every finished fit."""
    for name, setting in settings.items():
        least, most = _RANGES.get(name, (_SMALLEST, _LARGEST))
        if name in _RANGES or _PRIOR.fullmatch(name):
            values: Any = (each for each in np.ravel(setting) if isinstance(each, numbers.Real))
            if not all(least <= value <= most for value in values):
                raise InputError(f"{name} must be from {least:.2g} to {most:.5g}, not {setting}.")
    if "lr_a" in settings and settings["k"] == 1:
        raise InputError("a DTModel needs at least two topics.")
    for name in {"degrees", "vars"} & settings.keys():
        if not np.size(settings[name]):
            raise InputError(f"{name} must not be empty.")
    for name in {"mu", "nu_sq"} & settings.keys():
        if np.size(settings[name]) > len(settings["vars"]):
            raise InputError(f"{name} must have no more values than vars.")
    if n_removed := settings.get("rm_top"):
        n_words = len(set(itertools.chain.from_iterable(documents)))
        if n_removed >= n_words:
            raise InputError(
                f"rm_top must be below the {n_words:,} words of the training documents."
            )


def require_applied(model: Any, settings: Mapping[str, Any]) -> None:
    for name in _IGNORED if isinstance(model, tp.MGLDAModel) else ():
        if getattr(model, name) != settings[name]:
            raise refusal(
                model,
                f"cannot be fitted with {name}={settings[name]}, because tomotopy "
                f"{tp.__version__} ignores that argument. To evaluate a saved model, pass "
                "documents that it has not seen to tmr2.diagnose(model, documents, "
                "predictive=True).",
            )
