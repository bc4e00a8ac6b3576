"""Detect a file's format from its content, and pass the file to the right reader."""

import io
import zipfile
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.arguments import one_of, real_number
from tmr2._tables.arrays import Csr, Matrix, as_counts, as_matrix
from tmr2._tables.labels import Axis, Labels, require_distinct
from tmr2._tables.shares import row_sums
from tmr2._tables.table import Table, as_table
from tmr2.io import _excel, _json, _mallet, _parquet, _sparse_text
from tmr2.io._cells import grid_of_cells, read_grid
from tmr2.io._file import File
from tmr2.io._r.matrices import read_matrix
from tmr2.io._r.objects import is_of_r
from tmr2.io._table import Content, read_table

Role: TypeAlias = Literal["counts", "theta", "phi"]


def read_npy(file: File) -> NDArray[np.generic]:
    with file.parsing("a .npy file of plain numbers"):
        return np.lib.format.read_array(io.BytesIO(file.content), allow_pickle=False)


def read_npz(file: File) -> NDArray[np.generic] | Csr:
    """Read a matrix from ``scipy.sparse.save_npz``, or the only array from ``numpy.savez``."""
    stream = io.BytesIO(file.content)
    with (
        file.parsing("a .npz file of plain numbers"),
        NpzFile(stream, allow_pickle=False) as arrays,
    ):
        file.require_sound_zip()
        if not all(name.endswith(".npy") for name in zipfile.ZipFile(stream).namelist()):
            raise file.error(
                "is a zip archive with several files. Unpack the file that you want to read."
            )
        if {"format", "shape", "data"} <= set(arrays):
            file.require_shape(*arrays["shape"].tolist())
            return as_counts(sparse.load_npz(io.BytesIO(file.content)), str(file.path))
        if len(arrays) != 1:
            raise file.error(f"holds the arrays {sorted(arrays)}. Save each in a file of its own.")
        return arrays[arrays.files[0]]


_PLAIN_READERS: dict[str, Callable[[File], object]] = {
    "npy": read_npy,
    "npz": read_npz,
    "mtx": _sparse_text.read_matrix_market,
    "uci": _sparse_text.read_uci,
    "ldac": _sparse_text.read_ldac,
}
TABLE_FORMATS = "table", "xlsx", "parquet", "r"
_MALLET_FORMATS = {
    "counts": ("mallet-state",),
    "theta": ("mallet-state", "mallet-doc-topics"),
    "phi": ("mallet-state", "mallet-topic-word-weights", "mallet-word-topic-counts"),
}


class Loaded(NamedTuple):
    table: Table[Any]
    state: _mallet.MalletState | None = None
    names: Labels | None = None  # MALLET's document names, which are often just numbers
    is_open_ended: bool = False

    def at_least(self, n_terms: int) -> Table[Any]:
        """Pad the counts with empty columns, if the format ends at the last term that is used."""
        if not self.is_open_ended:
            return self.table
        return self.table._replace(values=with_n_columns(self.table.values, n_terms))


def load(
    file: File,
    role: Role,
    format: str | None = None,
    *,
    beta: float | None = None,
    n_topics: int = 0,
    are_terms_known: bool = False,
    name: str | None = None,
) -> Loaded:
    if (format := detect_format(file, role) if format is None else format) == "json":
        raise file.error("is JSON, from which only documents are read. Save a matrix as CSV.")
    one_of("format", format, (None, *_PLAIN_READERS, *TABLE_FORMATS, *_MALLET_FORMATS[role]))
    if name is not None and format not in ("r", "parquet"):
        raise file.error(
            "is not an R or Parquet file, so it has no named objects. Leave out name=."
        )
    columns = state = names = None
    values: object
    if format in ("table", "xlsx"):
        content: Content = "counts of known terms" if are_terms_known else role
        is_sheet = format == "xlsx"
        grid = (
            grid_of_cells(file, _excel.read_sheet(file)) if is_sheet else read_grid(file, file.text)
        )
        values = read_table(grid, content)
    elif format == "parquet":
        values = _parquet.read_matrix(file, name, role)
    elif format == "r":
        values = read_matrix(file, name, role)
    elif format == "mallet-state":
        state = _mallet.read_state(file)
        values, columns = getattr(state, role), None if role == "theta" else state.vocabulary
    elif format == "mallet-doc-topics":
        values, names = _mallet.read_doc_topics(file)
    elif format == "mallet-topic-word-weights":
        values, columns = _mallet.read_topic_word_weights(file)
    elif format == "mallet-word-topic-counts":
        beta = None if beta is None else real_number("beta", beta, 0, 1e100)
        values, columns = _mallet.read_word_topic_counts(file, beta, n_topics)
    else:
        values = _PLAIN_READERS[format](file)

    convert: Callable[[Any, str], Matrix] = as_counts if role == "counts" else as_matrix
    table = as_table(values, str(file.path), convert)
    table = table._replace(columns=Axis(columns)) if columns else table
    if table.columns:
        require_distinct(table.columns.texts, f"{file.path}, columns")
    if role == "phi" and _are_logarithms(table.values):
        file.notes.add("logarithmic-phi", path=str(file.path))
        table = table._replace(values=np.exp(np.asarray(table.values)))
    is_gensims = format in ("mtx", "uci") and bool(_sparse_text.GENSIM_START.match(file.text))
    return Loaded(table, state, names, format == "ldac" or is_gensims)


def detect_format(file: File, role: Role) -> str:
    if file.content.startswith(b"\x93NUMPY"):
        return "npy"
    if file.content.startswith(b"PK\x03\x04"):
        return "xlsx" if _excel.is_workbook(file) else "npz"
    if file.is_folder or file.content.startswith(b"PAR1\x15"):
        return "parquet"
    if is_of_r(file.content, file.suffix):
        return "r"
    text = file.text
    if _json.is_json(file):
        return "json"
    if text[:200].lstrip().lower().startswith("%%matrixmarket") or file.suffix in (".mtx", ".mm"):
        return "mtx"
    if text.startswith(_mallet.STATE_START):
        return "mallet-state"
    if role == "phi" and _mallet.WEIGHTS_START.match(text):
        return "mallet-topic-word-weights"
    if role == "phi" and _mallet.WORD_TOPICS_START.match(text):
        return "mallet-word-topic-counts"
    if role == "theta" and _mallet.is_doc_topics(text):
        return "mallet-doc-topics"
    if _sparse_text.LDAC_START.match(text):
        return "ldac"
    return "uci" if _sparse_text.UCI_START.match(text) else "table"


def with_n_columns(counts: Csr, n_columns: int) -> Csr:
    """Pad checked counts with empty columns, up to ``n_columns``."""
    shape = counts.shape[0], max(counts.shape[1], n_columns)
    return sparse.csr_array((counts.data, counts.indices, counts.indptr), shape=shape)


def _are_logarithms(phi: Any) -> bool:
    is_negative = phi.size and phi.max() <= 0 and phi.min() < 0
    return bool(is_negative and np.allclose(row_sums(np.exp(phi)), 1, rtol=0, atol=0.01))
