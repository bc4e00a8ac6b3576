"""Compute a digest of a corpus, a setting or a function that is stable across processes.

A pickle is not suitable. It names a function without its code, and it includes details that differ
between equal objects, such as the order of a set or the creation time of a gensim object.
"""

import hashlib
import itertools
import pickle
import types
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from tmr2._base.versions import is_library, version_of
from tmr2._tables.arrays import Csr

# Libraries keep logs or cached values in these attributes.
_INCIDENTAL = {"lifecycle_events", "id2token", "_stop_words_id"}
_SCALARS = {str, int, float, bool, bytes, type(None)}


class Fingerprint(NamedTuple):
    digest: bytes
    # This says whether the value contains user code, whose changes the digest can miss.
    has_user_code: bool


def fingerprint_of(value: object) -> Fingerprint:
    digest = hashlib.sha256()
    (describer := _Describer(types.SimpleNamespace(write=digest.update), protocol=4)).dump(value)
    return Fingerprint(digest.digest(), describer.has_user_code)


class _Describer(pickle.Pickler):
    """A pickler that substitutes a description where an object's own pickle is unsuitable."""

    has_user_code = False

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind is str:  # a new object, because pickle memoises strings by identity
            return value.encode("utf-8", "surrogatepass") + b"."
        if kind in _SCALARS:
            return None
        if kind in (list, tuple) and _is_flat(value):
            return hashlib.sha256(ascii(value).encode()).digest()
        if kind in (set, frozenset):
            return [b"".join(sorted(fingerprint_of(each).digest for each in value))]
        if kind is dict and not _INCIDENTAL.isdisjoint(value):
            return [{name: each for name, each in value.items() if name not in _INCIDENTAL}]
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
        if sparse.issparse(value):
            rows = Csr(cast(Any, value))
            return [kind, rows.shape, rows.data, rows.indices, rows.indptr]
        if kind is types.CodeType:
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            return self._definition(value)
        if kind is types.MethodType or (callable(value) and kind is not partial):
            # The owner of a method, such as a tokenizer with a lock, may not be picklable.
            inner = getattr(value, "__func__", None) or getattr(value, "__wrapped__", None)
            self.has_user_code |= inner is not None
            return inner and [inner]
        return None

    def _definition(self, value: Any) -> list[object]:
        """Describe a library's function or class by its version, and a user's by its code."""
        cells = getattr(value, "__closure__", None) or ()
        module = getattr(value, "__module__", value.__name__) or "__main__"
        if is_library(module) and not cells:
            version = version_of(module.partition(".")[0])
            return [module, getattr(value, "__qualname__", ""), version]
        self.has_user_code = True
        if not isinstance(value, types.FunctionType):
            return [each for each in vars(value).values() if isinstance(each, types.FunctionType)]
        # Bound values distinguish the functions that one factory makes, so that each gets its own
        # entries.
        bound = [cell.cell_contents for cell in cells if cell != types.CellType()]
        bound += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return [value.__code__, [each for each in bound if type(each) in _SCALARS]]


def _is_flat(items: Any) -> bool:
    """Test whether these are scalars or tuples of them, like the many documents of a corpus."""
    kinds = set(map(type, items))
    return (set(map(type, itertools.chain(*items))) if kinds == {tuple} else kinds) <= _SCALARS
