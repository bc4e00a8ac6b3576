"""Read R's matrices and data frames, and the corpora of Matrix, quanteda, tm and stm."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from tmr2._tables.arrays import as_counts
from tmr2._tables.labels import Axis
from tmr2._tables.table import Table, long_columns
from tmr2.io._file import File
from tmr2.io._r.objects import ByPath, RObject, find, last_name, reading
from tmr2.io._r.serialized import Type

if TYPE_CHECKING:
    from pandas import DataFrame

# A class name of the Matrix package encodes its value type, structure and storage.
_MATRIX_CLASS = re.compile(r"[dln]([gst][CRT]|ge)Matrix|dfm")
# For each weighting of a dfm: its key in meta, its slot in quanteda 1, and the scheme that means no
# weighting.
_DFM_WEIGHTS = ("weight_tf", "weightTf", "count"), ("weight_df", "weightDf", "unary")
# These are the usual names, including those of topicmodels' `posterior`.
_USUAL_NAMES = {"theta": ("theta", "gamma", "topics"), "phi": ("phi", "beta", "terms")}
# These match stm's two parts, even as separate objects of a workspace, such as poliblog5k.docs.
_STM_PARTS = (r"(.*[._])?doc(s|uments)", Type.LIST), (r"(.*[._])?voc(ab)?", Type.STRINGS)


def read_matrix(file: File, name: str | None, role: str) -> "Table[Any] | DataFrame":
    """Read a matrix from an R file. ``role`` ("counts", "theta" or "phi") selects it in a list."""

    def likeliest(candidates: ByPath) -> ByPath:
        if role in _USUAL_NAMES:
            return {
                p: m for p, m in candidates.items() if last_name(p) in _USUAL_NAMES[role]
            } or candidates
        return {path: each for path, each in candidates.items() if _has_counts(each)} or candidates

    with reading(file) as root:
        what = "corpus" if role == "counts" else "matrix"
        matrix = find(root, name, what, _is_table, _is_no_bundle, likeliest)
        if _is_frame(matrix):
            return _frame_of(matrix)
        if not _is_matrix(matrix):
            raise file.error(
                f"holds {matrix.kind}. tmr2 reads a matrix, a sparse one of Matrix, a dfm, a "
                "DocumentTermMatrix, a data frame, or stm's list of documents and vocab. For a "
                "model, use tmr2.io.read_r_model."
            )
        return table_of(matrix, file)


def read_frame(file: File, column: str) -> "DataFrame":
    """Read the data frame that has this column."""

    def has_it(value: RObject) -> bool:
        return _is_frame(value) and column.casefold() in map(str.casefold, value.names)

    with reading(file) as root:
        frame = find(root, None, f"data frame with a column {column!r}", has_it, _is_no_bundle)
        if not _is_frame(frame):
            raise file.error(f"holds {frame.kind}, not a data frame.")
        return _frame_of(frame)


def table_of(matrix: RObject, file: File) -> Table[Any]:
    """Convert any of R's matrices or corpora to a table, with documents as rows."""
    if scheme := _weighting(matrix):
        raise file.error(
            f"holds weights ({scheme}) instead of counts. Topic models predict counts, so save "
            "the matrix as it was before the weighting."
        )
    values: Any
    if parts := _stm_parts(matrix):
        documents, vocabulary = parts
        values = _documents(documents, len(vocabulary.strings() or ()), file)
        names = [documents.attribute("names"), vocabulary]
    elif "simple_triplet_matrix" in matrix.classes:
        shape = _shape([*matrix["nrow"].numbers(), *matrix["ncol"].numbers()], file)
        rows, columns = (_whole(matrix[side]) - 1 for side in "ij")
        values = sparse.coo_array((matrix["v"].numbers(), (rows, columns)), shape)
        names = _dimnames(matrix["dimnames"])
    elif matrix.type == Type.S4:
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


def _is_matrix(value: RObject) -> bool:
    return _is_plain_matrix(value) or _is_corpus(value)


def _is_plain_matrix(value: RObject) -> bool:
    shape = value.attribute("dim")
    return value.type in (Type.INTEGER, Type.DOUBLE) and bool(shape) and len(shape.numbers()) == 2


def _is_corpus(value: RObject) -> bool:
    if value.type == Type.S4:
        return any(map(_MATRIX_CLASS.fullmatch, value.classes))
    return "simple_triplet_matrix" in value.classes or _stm_parts(value) is not None


def _is_frame(value: RObject) -> bool:
    return value.type == Type.LIST and "data.frame" in value.classes


def _is_table(value: RObject) -> bool:
    """Return whether this is a matrix or a long table. Other data frames must be chosen by name."""
    if not _is_frame(value):
        return _is_matrix(value)
    is_text = [part.type == Type.STRINGS or "factor" in part.classes for part in value.elements()]
    return long_columns(value.names, is_text) is not None


def _is_no_bundle(value: RObject) -> bool:
    """Return whether this has a class, like a model, whose matrices are not a corpus."""
    return bool(value.classes) and not _is_frame(value)


def _has_counts(matrix: RObject) -> bool:
    if _is_frame(matrix):
        return not {"beta", "gamma"}.intersection(matrix.names)
    values = matrix if _is_plain_matrix(matrix) else matrix["x"] or matrix["v"]
    return not (_weighting(matrix) or (values and (values.numbers() % 1).any()))


def _stm_parts(bundle: RObject) -> list[RObject] | None:
    """Return stm's documents and vocabulary, unless they are stored next to a complete corpus."""
    if bundle.type != Type.LIST:
        return None
    parts = []
    for pattern, kind in _STM_PARTS:
        named = (bundle[name] for name in bundle.names if re.fullmatch(pattern, name))
        if len(matches := [part for part in named if part.type == kind]) != 1:
            return None
        parts += matches
    return None if any(map(_is_corpus, bundle.elements())) else parts


def _frame_of(frame: RObject) -> "DataFrame":
    import pandas as pd

    def cells(column: RObject) -> object:
        if column.type == Type.LIST:  # of tokens
            return pd.Series([list(cell.strings() or ()) for cell in column.elements()])
        if column.type == Type.STRINGS or "factor" in column.classes:
            return pd.Series(column.strings(), dtype=object).mask(column.is_missing())
        if {"Date", "POSIXct"}.intersection(column.classes):
            seconds = column.numbers().astype(float) * (86_400 if "Date" in column.classes else 1)
            return pd.to_datetime(seconds, unit="s")
        return column.numbers()

    pairs = zip(frame.names, frame.elements(), strict=True)
    table = pd.DataFrame(
        {n: cells(c) for n, c in pairs if not (c.attribute("dim") or _is_frame(c))}
    )
    names = frame.attribute("row.names")
    if names.type == Type.INTEGER:
        # R usually stores the automatic names 1:n as NA followed by their number.
        numbers = names.numbers()
        if names.is_missing().any() or np.array_equal(numbers, np.arange(1, len(numbers) + 1)):
            return table
    return table.set_axis(names.strings() or ()) if names else table


def _weighting(matrix: RObject) -> str | None:
    """Return the weighting that tm or quanteda recorded, if any."""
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
    """Count stm's documents. Each is a matrix with one-based term ids above their counts."""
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
        raise ValueError("its positions are not integers")
    return positions.astype(np.int64)
