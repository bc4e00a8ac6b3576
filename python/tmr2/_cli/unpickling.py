"""Stops a pickle before it runs anything that is not known to be part of a model.

Python reports each name that any unpickler is about to look up. So this also covers the files that
gensim, joblib and tomotopy open by themselves.
"""

import contextlib
import contextvars
import functools
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError
from tmr2._cli.known_names import KNOWN_NAMES

# The names that were stopped, while a file is loaded that is not trusted.
_stopped: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("stopped", default=None)


@contextlib.contextmanager
def only_known_names(path: Path) -> Iterator[None]:
    _install()
    stopped: list[str] = []
    try:
        with _watching(stopped):
            yield
    finally:
        if stopped:  # whether or not the toolkit has caught the error, as gensim does
            raise InputError(
                f"{path}: names {stopped[0][:200]}, which tmr2 does not know as part of a model, "
                "and which loading could run. If you trust the file, pass --trust."
            ) from None


@functools.cache
def _install() -> None:
    sys.addaudithook(_check)  # which cannot be removed


@contextlib.contextmanager
def _watching(stopped: list[str] | None) -> Iterator[None]:
    token = _stopped.set(stopped)
    try:
        yield
    finally:
        _stopped.reset(token)


def _check(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "pickle.find_class" or (stopped := _stopped.get()) is None:
        return
    module, name = arguments
    if (module, name) not in KNOWN_NAMES:
        stopped.append(f"{module}.{name}")
        raise PermissionError(stopped[-1])
    # A package may unpickle files of its own as it is imported, as Numba does its cache.
    with _watching(None), contextlib.suppress(ImportError):
        importlib.import_module(module)
