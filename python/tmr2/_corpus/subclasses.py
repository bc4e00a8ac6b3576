"""Detect users' subclasses of toolkit classes that transform the counts."""

import copy
from collections.abc import Callable
from typing import Any

from tmr2._base.errors import UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.wording import HOW_TO_WEIGHT


def own_method(instance: object, toolkit: str, *methods: str) -> str | None:
    """Return the first of these methods that a user's class overrides, as "Class.method"."""
    for method in methods:
        owner = next((cls for cls in type(instance).__mro__ if method in vars(cls)), None)
        if owner and owner.__module__.partition(".")[0] != toolkit:
            return f"{owner.__name__}.{method}"
    return None


def require_unweighted(
    model: object,
    toolkit: str,
    name: str,
    counts: Any,
    is_same: Callable[[Any], bool],
    notes: Notes,
) -> None:
    """Raise an error if the model's overriding method changes the counts that it passes on."""
    if (method := own_method(model, toolkit, name)) is None:
        return
    passed_on = _passed_on(model, toolkit, name, counts)
    if passed_on is None:
        warn_of(method, notes)
    elif not is_same(passed_on):
        raise weighs_in_its_own_way(method)


def weighs_in_its_own_way(method: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"{method} weights the counts in its own way, which tmr2 cannot undo. {HOW_TO_WEIGHT}"
    )


def warn_of(method: str, notes: Notes) -> None:
    notes.add("overridden-method", method=method)


class _Reached(BaseException):
    """Aborts a subclass's method. As a BaseException, it escapes ``except Exception``."""


def _passed_on(model: Any, toolkit: str, name: str, counts: object) -> object:
    """Return what the method passes to ``super()``, or ``None`` if it fails or does not call it."""

    def spy(self: object, *arguments: object, **keywords: object) -> None:
        raise _Reached(*arguments, *keywords.values())

    own = type(model)
    base = next(cls for cls in own.__mro__ if cls.__module__.partition(".")[0] == toolkit)
    try:
        twin = copy.copy(model)
        twin.__class__ = type(own.__name__, (own, type(base.__name__, (base,), {name: spy})), {})
        getattr(twin, name)(counts)
    except _Reached as reached:
        return next(iter(reached.args), None)
    except Exception:  # the user's method may raise anything
        return None
    return None
