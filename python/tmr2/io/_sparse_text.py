"""Counts as text, an entry at a time: Matrix Market, UCI bag-of-words and LDA-C."""

import io
import re
import reprlib
from collections.abc import Callable
from functools import partial
from inspect import signature

import numpy as np
import scipy.io
from scipy import sparse

from tmr2._data.arrays import Csr, Numbers, as_counts
from tmr2.io._file import File

LDAC_START = re.compile(r"\s*(?:0[ \t]*\n\s*)*\d+[ \t]+\d+:\d")
UCI_START = re.compile(
    r"\s*(\d+)[ \t]*\n\s*(\d+)[ \t]*\n\s*(\d+)[ \t]*\n(?=\s*\d+[ \t]+\d+[ \t]+\d)"
)
# gensim pads the header, and declares only as many terms as it saw.
GENSIM_START = re.compile(r"(?:%%MatrixMarket.*\n)?\d[\d ]* {8}\n")
_LDAC_LINE = re.compile(r"\s*\d+(?:\s+\d+:[^\s:]+)*\s*")
# The banner, comments and sizes.
_MTX_HEADER = re.compile(r"(?:[ \t]*(?:%.*)?\n)*.*\n")
_ODD_CHARACTER = re.compile(r"^(?!%).*?([^\d \t\n.eE+-])", re.MULTILINE | re.ASCII)
_REAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
# Newer versions of SciPy warn without this option, and older ones do not know it.
_mmread: Callable[[io.BytesIO], Numbers | sparse.coo_array | sparse.coo_matrix] = scipy.io.mmread
if "spmatrix" in signature(_mmread).parameters:
    _mmread = partial(scipy.io.mmread, spmatrix=False)


def read_matrix_market(file: File) -> Csr | Numbers:
    text = file.text.strip() + "\n"  # SciPy's reader needs a final line end
    header = _MTX_HEADER.match(text)
    start = header.end() if header else len(text)
    _refuse_odd_characters(file, text, 0, start)
    with file.parsing("a Matrix Market file"):
        n_rows, n_columns, n_entries, layout, field, symmetry = scipy.io.mminfo(_stream(text))
        file.require_shape(n_rows, n_columns)
        n_lines = text.count("\n")
        if n_entries > n_lines * (1 if symmetry == "general" else 2) + n_rows * (layout == "array"):
            raise file.error(
                f"is truncated: it declares {n_entries:,} entries in {n_lines:,} lines."
            )
        if n_entries == 0:
            return sparse.csr_array((n_rows, n_columns))
        if symmetry != "general" and n_rows != n_columns:
            raise file.error(f"is declared {symmetry}, but is not square.")
        _require_whole_entries(file, text, start, layout, field)
        if layout == "array" and symmetry != "general":
            # SciPy would take the missing ones as zero.
            n_values = len(re.findall(r"^[ \t]*[^%\s]", text[start:], re.MULTILINE))
            if n_values < n_rows * (n_rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2:
                raise file.error(f"is truncated: {n_values:,} values do not fill its triangle.")
        # Read as integers, a fraction would be cut off without a word.
        matrix = _mmread(_stream(text.replace(field, "real", field == "integer")))
    return matrix if isinstance(matrix, np.ndarray) else as_counts(matrix, str(file.path))


def _require_whole_entries(file: File, text: str, start: int, layout: str, field: str) -> None:
    """SciPy overlooks the rest of a line, and of a number such as "2,5" or "1.5.2"."""
    n_values = {"pattern": 0, "complex": 2}.get(field, 1)
    entry = r"[ \t]+".join([r"\+?\d+"] * (2 if layout == "coordinate" else 0) + [_REAL] * n_values)
    other_line = re.compile(rf"^(?![ \t]*(?:%.*|{entry})?[ \t]*$).+", re.MULTILINE | re.ASCII)
    if found := other_line.search(text, start):
        _refuse_odd_characters(file, text, *found.span())
        problem = f"is truncated or damaged: {reprlib.repr(found[0])} is not one entry."
        raise file.error(problem, text.count("\n", 0, found.start()) + 1)


def _refuse_odd_characters(file: File, text: str, start: int, end: int) -> None:
    if odd := _ODD_CHARACTER.search(text, start, end):
        line = text.count("\n", 0, odd.start()) + 1
        raise file.error(f"{odd[1]!r} does not belong in a Matrix Market number.", line)


def read_uci(file: File) -> Csr:
    header = UCI_START.match(file.text)
    if not header:
        raise file.error("lacks UCI's three header lines: documents, terms and entries.")
    with file.parsing("a UCI bag-of-words file"):
        n_documents, n_terms, n_entries = map(int, header.groups())
        file.require_shape(n_documents, n_terms)
        entries = np.loadtxt(io.StringIO(file.text[header.end() :]), ndmin=2, dtype=np.float64)
        if entries.shape != (n_entries, 3):
            raise file.error(
                f"is truncated or damaged: it declares {n_entries:,} entries of three numbers, "
                f"and has {len(entries):,} of {entries.shape[1]}."
            )
    ids = entries[:, :2]
    is_valid = ((ids >= 1) & (ids <= (n_documents, n_terms)) & (ids == np.floor(ids))).all(axis=1)
    if not is_valid.all():
        raise file.error(
            f"entry {is_valid.argmin() + 1} lies outside the declared {n_documents:,} documents "
            f"and {n_terms:,} terms, which count from 1."
        )
    rows, columns = (ids - 1).astype(np.int32).T
    return sparse.csr_array((entries[:, 2], (rows, columns)), shape=(n_documents, n_terms))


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


def _stream(text: str) -> io.BytesIO:
    return io.BytesIO(text.encode())
