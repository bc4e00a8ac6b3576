"""Sends the corpus to the workers once, however many fits are made of it."""

import dataclasses
import pickle
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._selection.fitting import Result, Task

# The fields of a `Method` that grow with the corpus.
_BULKY = "documents", "inputs", "values", "counted"
_Packed: TypeAlias = list[NDArray[np.uint8]]


class Parcel:
    """Values that are pickled once, and only if they leave this process.

    joblib sends an array of a megabyte or more to its processes once, as a map into memory, and
    scatters a large argument over a Dask cluster once. So a parcel travels as arrays, and tells its
    size.
    """

    def __init__(self, values: Mapping[str, object]) -> None:
        self.values = values

    @cached_property
    def _packed(self) -> _Packed:
        import cloudpickle

        # The arrays among the values stay apart, so that all workers share their memory.
        arrays: list[pickle.PickleBuffer] = []
        rest = cloudpickle.dumps(self.values, protocol=5, buffer_callback=arrays.append)
        return [np.frombuffer(part, np.uint8) for part in (rest, *(each.raw() for each in arrays))]

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in self._packed)

    def __getstate__(self) -> _Packed:
        return self._packed

    def __setstate__(self, packed: _Packed) -> None:
        self.values = pickle.loads(packed[0].data, buffers=packed[1:])

    def put_into(self, task: Task[Result]) -> Task[Result]:
        return _with_fields(task, self.values)


class Parcels:
    """The parcels of one call. Tasks that have the same corpus get the same one."""

    def __init__(self) -> None:
        self._by_ids: dict[tuple[int, ...], Parcel] = {}

    def take_from(self, task: Task[Result]) -> tuple[Task[Result], Parcel]:
        """The task without its corpus, and the parcel that has that."""
        values = {name: getattr(task.method, name) for name in _BULKY}
        parcel = self._by_ids.setdefault(tuple(map(id, values.values())), Parcel(values))
        return _with_fields(task, dict.fromkeys(_BULKY)), parcel


def _with_fields(task: Task[Result], fields: Mapping[str, Any]) -> Task[Result]:
    return dataclasses.replace(task, method=dataclasses.replace(task.method, **fields))
