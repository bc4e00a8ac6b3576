"""A digest of a corpus, a setting or a function that is the same in another process.

A pickle will not do. It names a function without its code, and it holds what differs between equal
objects, such as the order of a set or the time when a gensim object was made.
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

# Attributes in which libraries keep a log, or what they have already worked out.
_INCIDENTAL = {"lifecycle_events", "id2token", "_stop_words_id"}
_SCALARS = {str, int, float, bool, bytes, type(None)}


class Fingerprint(NamedTuple):
    digest: bytes
    # Whether the value has code that may read anything, so that the digest can miss a change.
    has_user_code: bool


def fingerprint_of(value: object) -> Fingerprint:
    digest = hashlib.sha256()
    (describer := _Describer(types.SimpleNamespace(write=digest.update), protocol=4)).dump(value)
    return Fingerprint(digest.digest(), describer.has_user_code)


class _Describer(pickle.Pickler):
    """Pickles a description of each object whose own pickle says too little or too much."""

    has_user_code = False

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind is str:  # as a new object, since a pickle tells equal strings from one that recurs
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
            # The owner of a method, such as a tokenizer with a lock, may not allow a pickle.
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
        # These tell apart the functions that one piece of code makes, so that each has its entries.
        bound = [cell.cell_contents for cell in cells if cell != types.CellType()]
        bound += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return [value.__code__, [each for each in bound if type(each) in _SCALARS]]


def _is_flat(items: Any) -> bool:
    """Test whether these are scalars or tuples of them, like the many documents of a corpus."""
    kinds = set(map(type, items))
    return (set(map(type, itertools.chain(*items))) if kinds == {tuple} else kinds) <= _SCALARS
