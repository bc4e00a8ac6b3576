"""The paths by which pickles name the library's functions and classes."""

import sys

# Pickles of format 1 name functions by these modules, which have since moved. They also name
# `io._readers` and the `_hooks` of gensim and tomotopy, which must stay or be added here.
_FORMER_MODULES = (
    "_compare",
    "_diagnostics",
    "_extract",
    "_heldout",
    "_measure",
    "_r2",
    "_registry",
    "_simulate",
    "_sweep",
)


def publish(module_name: str) -> None:
    """Makes pickles name a public module's exports by that module, wherever they are defined."""
    module = sys.modules[module_name]
    for name in module.__all__:
        if callable(value := getattr(module, name)):
            value.__module__ = module_name


def keep_former_paths() -> None:
    for name in _FORMER_MODULES:
        sys.modules.setdefault(f"tmr2.{name}", sys.modules["tmr2"])
