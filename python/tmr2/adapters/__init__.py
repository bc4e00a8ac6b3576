"""One module for each toolkit, with its adapter and training hooks. Each loads on first use."""

import importlib as _importlib
import typing as _typing

from tmr2._models.registry import TOOLKITS as _TOOLKITS


def __getattr__(name: str) -> _typing.Any:
    if name in _TOOLKITS:
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
