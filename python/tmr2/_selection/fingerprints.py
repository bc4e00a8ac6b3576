"""A digest of a corpus, a setting or a function that is the same in another process.

A pickle will not do. It names a function without its code, and it holds what differs between equal
objects: the order of a set, the time when a gensim object was made, the line of a notebook's cell.
"""

import dis
import hashlib
import importlib
import itertools
import pickle
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse

from tmr2._base.versions import version_of
from tmr2._tables.arrays import Csr

# Attributes in which libraries keep a log, or what they have already worked out.
_INCIDENTAL = {"lifecycle_events", "id2token", "_stop_words_id"}
_OF_ANY_CLASS = {
    "__dict__",
    "__weakref__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "_abc_impl",
}
# All but where the code stands and what it is called.
_OF_CODE = "code", "exceptiontable", "consts", "names", "varnames", "argcount", "kwonlyargcount"
_SCALARS = {str, int, float, bool, bytes, type(None)}


class Fingerprints:
    """Reads each object once, since the tasks of a call share their corpus."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, bytes]] = {}

    def of(self, value: object) -> bytes:
        if id(value) not in self._known:
            self._known[id(value)] = value, _digest(value)
        return self._known[id(value)][1]


def _digest(value: object) -> bytes:
    digest = hashlib.sha256()
    _Describer(types.SimpleNamespace(write=digest.update)).dump(value)
    return digest.digest()


class _Describer(pickle.Pickler):
    """Pickles a description of each object whose own pickle says too little or too much."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self._met: dict[int, tuple[int, object]] = {}

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind is str:  # as a new object, since a pickle tells equal strings from one that recurs
            return value.encode("utf-8", "surrogatepass") + b"."
        if kind in _SCALARS:
            return None
        if kind in (list, tuple) and _is_flat(value):
            return _hashed(ascii(value).encode())
        if kind in (set, frozenset):
            return _hashed(b"".join(sorted(map(_digest, value))))
        if kind is dict and not _INCIDENTAL.isdisjoint(value):
            return [{name: each for name, each in value.items() if name not in _INCIDENTAL}]
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, _hashed(value.tobytes())]
        if sparse.issparse(value):
            rows = Csr(cast(Any, value))
            return [kind, rows.shape, rows.data, rows.indices, rows.indptr]
        if isinstance(value, types.CodeType):
            return [getattr(value, f"co_{name}") for name in _OF_CODE]
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            return self._definition(value)
        if isinstance(value, property | cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if (callable(value) or kind is classmethod) and kind is not types.MethodType:
            return [value.__wrapped__] if hasattr(value, "__wrapped__") else None
        return None

    def _definition(self, value: Any) -> list[object]:
        """A library's function, class or module by its version, and a user's by its content."""
        if id(value) in self._met:  # it may refer to itself
            return [self._met[id(value)][0]]
        self._met[id(value)] = len(self._met), value
        is_module = isinstance(value, types.ModuleType)
        is_function = isinstance(value, types.FunctionType)
        home = (
            value.__globals__.get("__name__") if is_function else getattr(value, "__module__", "")
        )
        module = value.__name__ if is_module else home or "__main__"
        captured = _captured(value) if is_function else {}
        if _is_library(module):
            version = version_of(module.partition(".")[0])
            return [module, getattr(value, "__qualname__", ""), version, captured]
        if is_function:
            defaults = value.__defaults__, value.__kwdefaults__
            return [value.__code__, defaults, vars(value), [*_referred_to(value, captured).items()]]
        bases = () if is_module else value.__bases__
        return [bases, [item for item in vars(value).items() if _is_content(*item)]]


def _is_flat(items: Any) -> bool:
    """Whether these are scalars or tuples of them, like the many documents of a corpus."""
    kinds = set(map(type, items))
    return (set(map(type, itertools.chain(*items))) if kinds == {tuple} else kinds) <= _SCALARS


def _hashed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _is_content(name: str, value: object) -> bool:
    """Whether an attribute is part of what a class or module does, and no record of Python's."""
    is_special = name.startswith("__") and not callable(value)
    return not (
        is_special or name in _OF_ANY_CLASS or isinstance(value, types.MemberDescriptorType)
    )


def _is_library(name: str) -> bool:
    package = name.partition(".")[0]
    if package == "tmr2" or package in sys.stdlib_module_names:
        return True
    file = Path(getattr(sys.modules.get(name), "__file__", None) or ".")
    is_installed = {"site-packages", "dist-packages"}.intersection(file.parts)
    return name != "__main__" and bool(
        is_installed or file.is_relative_to(sysconfig.get_path("purelib"))
    )


def _captured(function: types.FunctionType) -> dict[str, object]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}


def _referred_to(function: types.FunctionType, captured: dict[str, object]) -> dict[str, object]:
    """The variables that a function reads, and the modules that it imports."""
    steps = list(_instructions(function.__code__))
    attributes = {step.argval for step in steps if isinstance(step.argval, str)}
    found: dict[str, object] = {}
    for step, following in itertools.pairwise(steps):
        name = step.argval
        if step.opname == "IMPORT_NAME":
            found[f"import {name}"] = _imported(name, function)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF"):
            scope = captured if step.opname.endswith("DEREF") else function.__globals__
            # A list that is only added to is a log, on which no fit can depend.
            is_log = type(scope.get(name)) is list and following.argval == "append"
            if name in scope and not is_log:
                found[name] = scope[name]
    return {name: _as_far_as_used(value, attributes) for name, value in found.items()}


def _as_far_as_used(value: object, attributes: set[str]) -> object:
    """Of a user's own module, only what is named. The rest may be anything, and change at will."""
    if not isinstance(value, types.ModuleType) or _is_library(value.__name__):
        return value
    if "getattr" in attributes:
        return value
    used = sorted(attributes & vars(value).keys())
    return [(name, _as_far_as_used(vars(value)[name], attributes - {name})) for name in used]


def _imported(name: str, function: types.FunctionType) -> object:
    """The module that an import within a function finds, beside the function's own or anywhere."""
    found = []
    for candidate in (name, f".{name}"):
        try:
            found.append(
                importlib.import_module(candidate, function.__globals__.get("__package__"))
            )
        except (ImportError, TypeError, ValueError):
            continue
    return found[0] if found else None


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)
