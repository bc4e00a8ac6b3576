"""R's matrices, and the corpora of Matrix, quanteda, tm and stm, with their labels."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._data.arrays import as_counts
from tmr2._data.axis import Axis
from tmr2._data.table import Table
from tmr2.io._file import File
from tmr2.io._r.objects import RObject, find, reading

# Matrix names a class by its values, its structure and its storage.
_MATRIX_CLASS = re.compile(r"[dln]([gst][CRT]|ge)Matrix|dfm")
# A dfm's weightings: in its meta, in the slot that quanteda 1 had, and the scheme that is none.
_DFM_WEIGHTS = ("weight_tf", "weightTf", "count"), ("weight_df", "weightDf", "unary")


def read_matrix(file: File, name: str | None, what: str) -> Table[Any]:
    with reading(file):
        found = find(file, name, what, _is_matrix)
        if not _is_matrix(found):
            raise file.error(
                f"holds {found.kind}. tmr2 reads a matrix, a sparse one of Matrix, a dfm, a "
                "DocumentTermMatrix, or stm's list of documents and vocab. For a model, use "
                "tmr2.io.read_r_model."
            )
        return table_of(found, file)


def table_of(matrix: RObject, file: File) -> Table[Any]:
    """With documents as rows."""
    if scheme := _weighting(matrix):
        raise file.error(
            f"holds weights ({scheme}) where counts belong. Topic models predict counts, so save "
            "the matrix as it was before the weighting."
        )
    values: Any
    if _is_stms(matrix):
        values = _documents(matrix["documents"], len(matrix["vocab"].strings() or ()), file)
        names = [matrix["documents"].attribute("names"), matrix["vocab"]]
    elif "simple_triplet_matrix" in matrix.classes:
        shape = _shape([*matrix["nrow"].numbers(), *matrix["ncol"].numbers()], file)
        rows, columns = (_whole(matrix[side]) - 1 for side in "ij")
        values = sparse.coo_array((matrix["v"].numbers(), (rows, columns)), shape)
        names = _dimnames(matrix["dimnames"])
    elif matrix.type == "S4":
        values, names = _of_matrix_package(matrix, file), _dimnames(matrix["Dimnames"])
    else:
        values, names = matrix.numbers(), _dimnames(matrix.attribute("dimnames"))

    axes = [Axis(labels) if (labels := side.strings()) else None for side in names]
    if any(axis and len(axis) != size for axis, size in zip(axes, values.shape, strict=True)):
        raise ValueError("its names do not fit its size")
    if "TermDocumentMatrix" in matrix.classes:
        values, axes = values.T, axes[::-1]
    values = as_counts(values, str(file.path)) if sparse.issparse(values) else values
    return Table(values, axes[0], axes[1], is_array=not any(axes))


def _is_matrix(found: RObject) -> bool:
    if found.type == "S4":
        return any(map(_MATRIX_CLASS.fullmatch, found.classes))
    is_plain = found.type in ("INT", "REAL") and found.attribute("dim").type == "INT"
    if is_plain:
        return len(found.attribute("dim").numbers()) == 2
    return "simple_triplet_matrix" in found.classes or _is_stms(found)


def _is_stms(found: RObject) -> bool:
    return found.type == found["documents"].type == "VEC" and bool(found["vocab"])


def _weighting(matrix: RObject) -> str | None:
    """What tm or quanteda recorded, unless it is none."""
    if tm := matrix.attribute("weighting").strings():
        return None if tm[-1] == "tf" else tm[0]
    meta = matrix["meta"]["object"]
    for part, old, plain in _DFM_WEIGHTS:
        scheme = (meta[part] or matrix[old])["scheme"].strings()
        if scheme and scheme[0] != plain:
            return f"{part} {scheme[0]}"
    return "smoothed" if meta["smooth"] and meta["smooth"].numbers().any() else None


def _of_matrix_package(matrix: RObject, file: File) -> Any:
    shape = _shape(matrix["Dim"].numbers(), file)
    if not (matrix["i"] or matrix["j"]):
        return matrix["x"].numbers().reshape(shape, order="F")
    if matrix["p"]:
        lengths = np.diff(_whole(matrix["p"]))
        if lengths.sum() != len((matrix["i"] or matrix["j"]).numbers()):
            raise ValueError("its pointers do not fit its entries")
        runs = np.repeat(np.arange(len(lengths)), lengths)
    rows, columns = (_whole(matrix[side]) if matrix[side] else runs for side in "ij")
    data = matrix["x"].numbers() if matrix["x"] else np.ones(len(rows))
    stored = sparse.coo_array((data.astype(np.float64), (rows, columns)), shape)
    if matrix["diag"].strings() == ("U",):  # a triangle whose diagonal of ones is not stored
        return stored + sparse.eye_array(*shape)
    is_symmetric = matrix["uplo"] and not matrix["diag"]
    return stored + stored.T - sparse.diags_array(stored.diagonal()) if is_symmetric else stored


def _documents(documents: RObject, n_terms: int, file: File) -> Any:
    """stm's: each has term ids from 1 in its first row, and their counts in the second."""
    pairs = [document.numbers().reshape(2, -1) for document in documents.elements()]
    ids, counts = np.hstack([np.empty((2, 0), np.int32), *pairs])
    if (ids == 0).any():
        raise file.error("counts its terms from 0, as the lda package does. Add 1, as stm expects.")
    rows = np.repeat(np.arange(len(pairs)), [pair.shape[1] for pair in pairs])
    shape = _shape([len(pairs), n_terms], file)
    return sparse.coo_array((counts, (rows, _as_whole(ids) - 1)), shape)


def _dimnames(names: RObject) -> list[RObject]:
    return names.elements() if names else [names, names]


def _shape(sizes: Any, file: File) -> tuple[int, int]:
    n_rows, n_columns = map(int, sizes)
    file.require_shape(n_rows, n_columns)
    return n_rows, n_columns


def _whole(positions: RObject) -> Any:
    return _as_whole(positions.numbers())


def _as_whole(positions: Any) -> Any:
    if not (np.isfinite(positions).all() and (positions % 1 == 0).all()):
        raise ValueError("its positions are not whole numbers")
    return positions.astype(np.int64)
