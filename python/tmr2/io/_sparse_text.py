"""Read sparse counts from text formats: Matrix Market, UCI bag-of-words and LDA-C."""

import contextlib
import inspect
import io
import re
import reprlib
from typing import Any

import numpy as np
import scipy.io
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
# Valid lines that SciPy cannot read have a comment, a plus sign or an index such as R's 1e+05.
_COMMENT = re.compile(rb"^[ \t]*[%#].*", re.MULTILINE)
_ODD_NUMBER = re.compile(rb"(?<!\S)\d*+[-+.eE][-+.eE\d]*+(?!\S)")


def read_matrix_market(file: File) -> Csr | Floats:
    header = _MTX_HEADER.match(file.text)
    start = header.end() if header else 0
    _refuse_odd_characters(file, file.text[:start], 1)
    with file.parsing("a Matrix Market file"):
        declared = io.BytesIO(file.text[:start].strip().encode() + b"\n")
        n_rows, n_columns, n_entries, layout, field, symmetry = scipy.io.mminfo(declared)
    if field == "complex":
        raise file.error("must hold real numbers, not complex ones.")
    if symmetry != "general" and n_rows != n_columns:
        raise file.error(f"is declared {symmetry}, but is not square.")
    file.require_shape(*(shape := (n_rows, n_columns)))
    if layout != "array":
        field = "pattern" if field == "pattern" else "real"  # otherwise SciPy truncates 2.5 to 2
        return _read_sparse(file, start, shape, n_entries, field, symmetry)

    content, n_values = _for_scipy(file, start, f"array real {symmetry}", shape)
    n_needed = n_rows * n_columns
    if symmetry != "general":  # one triangle, with the diagonal unless that must be zero
        n_needed = n_rows * (n_rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    if n_values != n_needed:
        raise file.error(f"is truncated: it has {n_values:,} values, but needs {n_needed:,}.")
    # SciPy crashes on an array with no rows.
    return np.asarray(_read_by_scipy(content)) if n_values else np.zeros(shape)


def read_uci(file: File) -> Csr:
    header = UCI_START.match(file.text)
    if not header:
        raise file.error("lacks UCI's three header lines: documents, terms and entries.")
    with file.parsing("a UCI bag-of-words file"):
        n_documents, n_terms, n_entries = map(int, header.groups())
    file.require_shape(n_documents, n_terms)
    return _read_sparse(file, header.end(), (n_documents, n_terms), n_entries)


def _read_sparse(
    file: File,
    start: int,
    shape: tuple[int, int],
    n_declared: int,
    field: str = "real",
    symmetry: str = "general",
) -> Csr:
    form = f"coordinate {field} {symmetry}"
    content, n_entries = _for_scipy(file, start, form, (*shape, n_declared))
    if n_entries != n_declared:
        raise file.error(
            f"is truncated or damaged: it declares {n_declared:,} entries, and has {n_entries:,}."
        )
    try:
        return Csr(_read_by_scipy(content))
    except (ValueError, OverflowError) as error:
        raise file.error(
            f"has an entry outside its {shape[0]:,} rows and {shape[1]:,} columns, which count "
            f"from 1 ({error})."
        ) from error


def _read_by_scipy(content: bytes) -> Any:
    # SciPy 1.18 warns unless this keyword is given, and releases before 1.15 lack it.
    is_known = "spmatrix" in inspect.signature(scipy.io.mmread).parameters
    keywords: dict[str, Any] = {"spmatrix": False} if is_known else {}
    return scipy.io.mmread(io.BytesIO(content), **keywords)


def _for_scipy(file: File, start: int, form: str, sizes: tuple[int, ...]) -> tuple[bytes, int]:
    """Return the entries from ``start`` on as clean Matrix Market, and their number."""
    comments = "%\n" * (file.text.count("\n", 0, start) - 2)  # keeps the line numbers
    header = f"%%MatrixMarket matrix {form}\n{comments}{' '.join(map(str, sizes))}\n".encode()
    n_indices, n_values = 0 if "array" in form else 2, 0 if "pattern" in form else 1

    def checked(entries: bytes | memoryview) -> tuple[bytes, int]:
        content = b"".join([header, entries, b"\n"])  # SciPy can crash without the last line end
        return content, core.count_entries(content, len(header), n_indices, n_values, Run.of())

    n_header_bytes = len(file.text[:start].encode())
    with contextlib.suppress(ValueError):
        return checked(memoryview(file.text.encode())[n_header_bytes:])
    try:
        without_comments = _COMMENT.sub(b"", file.text[start:].encode())
        return checked(_ODD_NUMBER.sub(_plain_number, without_comments))
    except ValueError as error:
        number = 1 + file.text.count("\n", 0, start) + error.args[0]
    line = file.text.split("\n", number)[number - 1]
    _refuse_odd_characters(file, line, number)
    raise file.error(f"is truncated or damaged: {reprlib.repr(line)} is not one entry.", number)


def _plain_number(word: re.Match[bytes]) -> bytes:
    try:
        return repr(float(word[0])).removesuffix(".0").encode()
    except ValueError:
        return word[0]


def _refuse_odd_characters(file: File, text: str, first_line: int) -> None:
    if odd := _ODD_CHARACTER.search(text):
        line = first_line + text.count("\n", 0, odd.start())
        raise file.error(f"{odd[1]!r} does not belong in a number.", line)


def read_ldac(file: File) -> Csr:
    """Read an LDA-C file. It does not state the number of terms, so the largest id decides."""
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
