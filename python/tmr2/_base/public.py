"""The public paths by which pickles name the library's functions and classes.

Users' pickles must outlive any move of the code, so they never name a private module.
"""

import copyreg
import importlib
import pickle
import sys
from typing import Any

# Pickles of format 1 name functions by these modules, which have since moved. They also name
# `_diagnostics`, `io._readers` and the `_hooks` of gensim and tomotopy, which must stay.
_FORMER_MODULES = (
    "_compare",
    "_extract",
    "_heldout",
    "_measure",
    "_r2",
    "_registry",
    "_simulate",
    "_sweep",
)


class Public(type):
    """The type of the public classes, which pickles name by a call of `_public_class`.

    A function is simply told that it comes from its public module. A class cannot be, because
    `inspect` and editors would then look for its source in that module.
    """

    _public_module: str


def publish(module_name: str) -> None:
    """Makes pickles name a public module's exports by that module, wherever they are defined."""
    module = sys.modules[module_name]
    for value in (getattr(module, name) for name in module.__all__):
        if isinstance(value, Public):
            value._public_module = module_name
        elif callable(value):
            value.__module__ = module_name


def _public_class(module_name: str, name: str) -> Public:
    """A file that is not trusted may call this, so it gives nothing but our public classes."""
    if module_name.partition(".")[0] == "tmr2" and "._" not in module_name:
        module = importlib.import_module(module_name)
        if name in module.__all__ and isinstance(cls := getattr(module, name), Public):
            return cls
    raise pickle.UnpicklingError(f"{module_name}.{name} is no public class of tmr2")


def _reduce(cls: Public) -> str | tuple[Any, ...]:
    if "_public_module" not in vars(cls):  # a private class, or a user's subclass
        return cls.__qualname__
    return _public_class, (cls._public_module, cls.__name__)


_public_class.__module__ = "tmr2"
copyreg.pickle(Public, _reduce)


def keep_former_paths() -> None:
    for name in _FORMER_MODULES:
        sys.modules.setdefault(f"tmr2.{name}", sys.modules["tmr2"])
