"""NumPy's .npy and .npz files."""

import io
import math
import zipfile
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._data.arrays import as_counts
from tmr2.io._file import File


def read_npy(file: File) -> Any:
    with file.parsing("a .npy file"):
        return _read_array(file, io.BytesIO(file.content), len(file.content))


def read_npz(file: File) -> Any:
    """A sparse matrix from ``scipy.sparse.save_npz``, or the only array of ``numpy.savez``."""
    with file.parsing("a .npz file"), zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        members = archive.infolist()
        file.require_room(2.0 * sum(member.file_size for member in members), "unpacking it")
        if not all(member.filename.endswith(".npy") for member in members):
            raise file.error("is a zip file, but not a .npz one. Save a spreadsheet as CSV.")
        arrays = {
            member.filename[:-4]: _read_array(file, archive.open(member), member.file_size)
            for member in members
        }
        if {"format", "shape", "data"} <= arrays.keys():
            file.require_shape(*arrays["shape"].tolist())
            return as_counts(sparse.load_npz(io.BytesIO(file.content)), str(file.path))
    if len(arrays) != 1:
        raise file.error(f"holds the arrays {sorted(arrays)}. Save each in a file of its own.")
    return arrays.popitem()[1]


def _read_array(file: File, stream: Any, size: int) -> Any:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise file.error("holds pickled Python objects, which are not read. Save plain numbers.")
    if math.prod(shape) * dtype.itemsize > size - stream.tell():
        raise file.error(f"is truncated: its header declares the shape {shape}, in {size:,} bytes.")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
