"""Make pickles refer to the library's functions and classes by their public paths.

Users' pickles must still open after the code has moved, so they never name a private module.
"""

import copyreg
import importlib
import pickle
import sys
from typing import Any

# Pickles of format 1 refer to functions in these modules, which have since moved. They also refer
# to `_diagnostics`, `io._readers` and the `_hooks` of gensim and tomotopy, so those modules must
# keep their names.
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
    """The metaclass of public classes, which are pickled as a call of `_public_class`.

    For a function, setting ``__module__`` is enough. For a class, that would make `inspect` and
    editors look for its source in the wrong module.
    """

    _public_module: str


def publish(module_name: str) -> None:
    """Make pickles refer to a public module's exports through that module."""
    module = sys.modules[module_name]
    for value in (getattr(module, name) for name in module.__all__):
        if isinstance(value, Public):
            value._public_module = module_name
        elif callable(value):
            value.__module__ = module_name


def _public_class(module_name: str, name: str) -> Public:
    """Look up a public class of tmr2, and nothing else, because an untrusted file may call this."""
    if module_name.partition(".")[0] == "tmr2" and "._" not in module_name:
        module = importlib.import_module(module_name)
        if name in module.__all__ and isinstance(cls := getattr(module, name), Public):
            return cls
    raise pickle.UnpicklingError(f"{module_name}.{name} is not a public class of tmr2")


def _reduce(cls: Public) -> str | tuple[Any, ...]:
    if "_public_module" not in vars(cls):  # a private class, or a user's subclass
        return cls.__qualname__
    return _public_class, (cls._public_module, cls.__name__)


_public_class.__module__ = "tmr2"
copyreg.pickle(Public, _reduce)


def keep_former_paths() -> None:
    for name in _FORMER_MODULES:
        sys.modules.setdefault(f"tmr2.{name}", sys.modules["tmr2"])
