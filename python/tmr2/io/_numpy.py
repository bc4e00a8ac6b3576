"""NumPy's .npy and .npz files."""

import io
import zipfile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from scipy import sparse

from tmr2._tables.arrays import Csr, as_counts
from tmr2.io._file import File


def read_npy(file: File) -> NDArray[np.generic]:
    with file.parsing("a .npy file of plain numbers"):
        return np.lib.format.read_array(io.BytesIO(file.content), allow_pickle=False)


def read_npz(file: File) -> NDArray[np.generic] | Csr:
    """A sparse matrix from ``scipy.sparse.save_npz``, or the only array of ``numpy.savez``."""
    stream = io.BytesIO(file.content)
    with (
        file.parsing("a .npz file of plain numbers"),
        NpzFile(stream, allow_pickle=False) as arrays,
    ):
        file.require_sound_zip()
        if not all(name.endswith(".npy") for name in zipfile.ZipFile(stream).namelist()):
            raise file.error("is a zip file of several others. Unpack the one to read.")
        if {"format", "shape", "data"} <= set(arrays):
            file.require_shape(*arrays["shape"].tolist())
            return as_counts(sparse.load_npz(io.BytesIO(file.content)), str(file.path))
        if len(arrays) != 1:
            raise file.error(f"holds the arrays {sorted(arrays)}. Save each in a file of its own.")
        return arrays[arrays.files[0]]
