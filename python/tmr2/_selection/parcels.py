"""Send the corpus to the workers only once, however many fits use it."""

import dataclasses
import io
import pickle
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from tmr2._selection.fitting import Task

# The fields of a `Candidate` that grow with the corpus.
_BULKY = "corpus", "inputs", "values", "counted", "texts"
# This field may refer to the user's model, which may not be picklable.
_NOT_FOR_FITS = ("clustering",)
# joblib memory-maps arrays above this size.
_LARGE_BYTES = 1e6


class Parcel:
    """Values that are pickled once, and only if they leave this process.

    joblib sends a large array to its processes once, as a memory-mapped file, so a parcel is
    pickled as arrays. It also reports its size, which Dask uses to plan its workers' memory.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    @cached_property
    def _arrays(self) -> list[NDArray[Any]]:
        """The large arrays among the values, followed by the pickle of everything else."""
        import cloudpickle

        large: list[NDArray[Any]] = []

        class Packer(cloudpickle.Pickler):  # type: ignore[misc]  # which has no types
            def persistent_id(self, value: object) -> int | None:
                if not _is_large_array(value):
                    return None
                large.append(value)
                return len(large) - 1

        Packer(rest := io.BytesIO()).dump(self.values)
        return [*large, np.frombuffer(rest.getvalue(), np.uint8)]

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def __getstate__(self) -> list[NDArray[Any]]:
        return self._arrays

    def __setstate__(self, arrays: list[NDArray[Any]]) -> None:
        self.values = _Unpacker(arrays).load()

    def put_into(self, task: Task) -> Task:
        return _with_fields(task, self.values)


class Parcels:
    """The parcels of one call. Tasks with the same corpus share a parcel."""

    def __init__(self) -> None:
        import joblib

        self._by_ids: dict[tuple[int, ...], tuple[object, Parcel]] = {}
        self._dask_client = getattr(joblib.parallel.get_active_backend()[0], "client", None)

    def of(self, values: Mapping[str, object]) -> Parcel:
        """Return the parcel of these values or, on Dask, a future that resolves to it."""
        if (key := tuple(map(id, values.values()))) not in self._by_ids:
            parcel = Parcel(values)
            if self._dask_client:
                # joblib would send it to one worker, and Dask would then run most of the fits
                # there.
                parcel = self._dask_client.scatter(parcel, broadcast=True, hash=False)
            # Keep the values alive, so that their ids are not reused.
            self._by_ids[key] = values, parcel
        return self._by_ids[key][1]

    def take_from(self, task: Task) -> tuple[Task, Parcel]:
        """Split a task into the task without its corpus, and a parcel with the corpus."""
        parcel = self.of({name: getattr(task.candidate, name) for name in _BULKY})
        return _with_fields(task, dict.fromkeys([*_BULKY, *_NOT_FOR_FITS])), parcel


class _Unpacker(pickle.Unpickler):
    def __init__(self, arrays: list[NDArray[Any]]) -> None:
        super().__init__(io.BytesIO(arrays[-1].data))
        self._arrays = arrays

    def persistent_load(self, place: int) -> NDArray[Any]:
        return self._arrays[place]


def _is_large_array(value: object) -> TypeGuard[NDArray[Any]]:
    return (
        isinstance(value, np.ndarray) and value.nbytes > _LARGE_BYTES and not value.dtype.hasobject
    )


def _with_fields(task: Task, fields: Mapping[str, Any]) -> Task:
    return task._replace(candidate=dataclasses.replace(task.candidate, **fields))
