"""Counts as text, an entry at a time: Matrix Market, UCI bag-of-words and LDA-C."""

import io
import re
import reprlib

import numpy as np
import scipy.io
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Floats
from tmr2.io._file import File

LDAC_START = re.compile(r"\s*+(?:0[ \t]*\n\s*+)*+\d+[ \t]+\d+:\d")
UCI_START = re.compile(
    r"\s*(\d+)[ \t]*\n\s*(\d+)[ \t]*\n\s*(\d+)[ \t]*\n(?=\s*\d+[ \t]+\d+[ \t]+\d)"
)
# gensim pads the header, and declares only as many terms as it saw.
GENSIM_START = re.compile(r"(?:%%MatrixMarket.*\n)?\d[\d ]* {8}\n")
_LDAC_LINE = re.compile(r"\s*\d+(?:\s+\d+:[^\s:]+)*\s*")
# The banner, comments and sizes.
_MTX_HEADER = re.compile(r"(?:[ \t]*+(?:%.*)?\n)*+.*\n?")
_ODD_CHARACTER = re.compile(r"^(?![ \t]*%).*?([^\d \t\n.eE+-])", re.MULTILINE | re.ASCII)
_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}


def read_matrix_market(file: File) -> Csr | Floats:
    """SciPy reads the header. It would overlook the rest of a line, or of a number like "2,5"."""
    header = _MTX_HEADER.match(file.text)
    start = header.end() if header else 0
    _refuse_odd_characters(file, file.text[:start], 1)
    with file.parsing("a Matrix Market file"):
        declared = io.BytesIO(file.text[:start].strip().encode() + b"\n")
        n_rows, n_columns, n_entries, layout, field, symmetry = scipy.io.mminfo(declared)
    if field == "complex":
        raise file.error("must hold real numbers, not complex ones.")
    if (sign := _MIRRORS[symmetry]) and n_rows != n_columns:
        raise file.error(f"is declared {symmetry}, but is not square.")
    file.require_shape(*(shape := (n_rows, n_columns)))
    if layout == "array":
        return _dense(file, _entries(file, start, None)[2], shape, sign)
    counts = _sparse(file, start, shape, n_entries, has_value=field != "pattern")
    if sign:
        return sparse.csr_array(counts + sign * (counts - sparse.diags_array(counts.diagonal())).T)
    return counts


def read_uci(file: File) -> Csr:
    header = UCI_START.match(file.text)
    if not header:
        raise file.error("lacks UCI's three header lines: documents, terms and entries.")
    with file.parsing("a UCI bag-of-words file"):
        n_documents, n_terms, n_entries = map(int, header.groups())
    file.require_shape(n_documents, n_terms)
    return _sparse(file, header.end(), (n_documents, n_terms), n_entries)


def _sparse(
    file: File, start: int, shape: tuple[int, int], n_entries: int, has_value: bool = True
) -> Csr:
    rows, columns, values = _entries(file, start, shape, has_value)
    if len(rows) != n_entries:
        raise file.error(
            f"is truncated or damaged: it declares {n_entries:,} entries, and has {len(rows):,}."
        )
    data = values if has_value else np.ones(len(rows))
    return sparse.coo_array((data, (rows, columns)), shape=shape).tocsr()


def _dense(file: File, values: Floats, shape: tuple[int, int], sign: int) -> Floats:
    """Values stand column by column, and those of a symmetric matrix fill its lower triangle."""
    n_rows, n_columns = shape
    n_values = n_rows * (n_rows + sign) // 2 if sign else n_rows * n_columns
    if len(values) != n_values:
        raise file.error(f"is truncated: {len(values):,} values stand where {n_values:,} belong.")
    if not sign:
        return values.reshape(n_columns, n_rows).T
    upper = np.zeros(shape)
    upper[np.triu_indices(n_rows, sign < 0)] = values
    return upper.T + sign * np.triu(upper, 1)


def _entries(
    file: File, start: int, shape: tuple[int, int] | None, has_value: bool = True
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    file.require_room(3.0 * len(file.text), "its entries")
    offset = len(file.text[:start].encode())
    try:
        return core.read_entries(file.text, offset, shape, has_value, Run.of())
    except ValueError as error:
        number, is_outside = error.args
    line = file.text.split("\n", number)[number - 1]
    _refuse_odd_characters(file, line, number)
    if is_outside and shape:
        raise file.error(
            f"{reprlib.repr(line)} is out of bounds for the declared {shape[0]:,} rows and "
            f"{shape[1]:,} columns, which count from 1.",
            number,
        )
    raise file.error(f"is truncated or damaged: {reprlib.repr(line)} is not one entry.", number)


def _refuse_odd_characters(file: File, text: str, first_line: int) -> None:
    if odd := _ODD_CHARACTER.search(text):
        line = first_line + text.count("\n", 0, odd.start())
        raise file.error(f"{odd[1]!r} does not belong in a number.", line)


def read_ldac(file: File) -> Csr:
    """The file does not say how many terms there are, so the largest id decides."""
    documents = []
    for number, line in file.lines():
        try:
            values = np.array(line.replace(":", " ").split(), dtype=np.float64)
        except ValueError:
            values = None
        if values is None or not _LDAC_LINE.fullmatch(line):
            raise file.error("is truncated, or not of LDA-C's form N id:count id:count.", number)
        if len(values) != 1 + 2 * values[0]:
            raise file.error(
                f"declares {values[0]:.0f} terms but has {len(values) // 2}. Is it truncated?",
                number,
            )
        documents.append(values[1:].reshape(-1, 2))
    if not documents:
        raise file.error("is empty.")
    ids, counts = np.concatenate(documents).T
    n_terms = int(min(ids.max(initial=0), 1e18)) + 1
    file.require_shape(len(documents), n_terms)
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), list(map(len, documents)))
    return sparse.csr_array((counts, (rows, ids.astype(np.int32))), shape=(len(documents), n_terms))
