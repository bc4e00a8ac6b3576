"""Tells a file's format by its content, and hands it to the reader for that."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from tmr2._base.arguments import one_of, real_number
from tmr2._base.notes import Notes
from tmr2._data import labels as _labels
from tmr2._data.arrays import Csr, Matrix, as_counts, as_matrix
from tmr2._data.fit import Fit
from tmr2._data.labels import Labels
from tmr2.io import _mallet, _numpy, _sparse_text
from tmr2.io._file import File, PathLike
from tmr2.io._table import read_table

if TYPE_CHECKING:
    from pandas import DataFrame

_Role: TypeAlias = Literal["counts", "theta", "phi"]

_PLAIN_READERS: dict[str, Callable[[File], object]] = {
    "npy": _numpy.read_npy,
    "npz": _numpy.read_npz,
    "mtx": _sparse_text.read_matrix_market,
    "uci": _sparse_text.read_uci,
    "ldac": _sparse_text.read_ldac,
}
_MALLET_FORMATS = {
    "counts": ("mallet-state",),
    "theta": ("mallet-state", "mallet-doc-topics"),
    "phi": ("mallet-state", "mallet-topic-word-weights", "mallet-word-topic-counts"),
}


class Loaded(NamedTuple):
    values: Matrix
    format: str
    rows: Labels | None = None
    columns: Labels | None = None
    state: _mallet.State | None = None
    is_open_ended: bool = False

    def at_least(self, n_terms: int) -> "Loaded":
        """The counts with empty columns added, if the file ends at the last term that it uses."""
        return self._replace(values=_widen(self.values, n_terms)) if self.is_open_ended else self

    def labelled(self) -> "Matrix | DataFrame":
        """The values, as a DataFrame if they have labels."""
        if self.rows is None and self.columns is None:
            return self.values
        import pandas as pd

        if isinstance(self.values, sparse.csr_array):
            # As integers, the entries that are not stored read as 0 and not NaN.
            counts = self.values.astype(np.int64) if self.state else self.values
            table: DataFrame = pd.DataFrame.sparse.from_spmatrix(counts, self.rows, self.columns)  # type: ignore[attr-defined]
            return table
        return pd.DataFrame(self.values, self.rows, self.columns, copy=False)


def read_counts(
    path: PathLike, *, format: str | None = None, encoding: str | None = None
) -> "Matrix | DataFrame":
    """Reads documents × terms: a ``csr_array``, or a DataFrame if the file has labels.

    ``format`` is ``"mtx"``, ``"npy"``, ``"npz"``, ``"ldac"``, ``"uci"``, ``"table"`` (CSV or TSV)
    or ``"mallet-state"``; by default the content decides.

    Without an ``encoding``, text that is not Unicode is read by a guess, with a warning.
    """
    return load(File(path, encoding), "counts", format).labelled()


def read_theta(
    path: PathLike, *, format: str | None = None, encoding: str | None = None
) -> "Matrix | DataFrame":
    """Reads documents × topics: an array, or a DataFrame if the file has labels.

    Arguments are as for ``read_counts``; ``format`` may also be ``"mallet-doc-topics"``.
    """
    return load(File(path, encoding), "theta", format).labelled()


def read_phi(
    path: PathLike,
    *,
    format: str | None = None,
    beta: float | None = None,
    encoding: str | None = None,
) -> "Matrix | DataFrame":
    """Reads topics × terms: an array, or a DataFrame if the file has labels.

    Arguments are as for ``read_counts``; ``format`` may also be ``"mallet-topic-word-weights"`` or
    ``"mallet-word-topic-counts"``. The last lacks MALLET's ``beta``, so it must be given.
    """
    return load(File(path, encoding), "phi", format, beta).labelled()


def read_vocabulary(path: PathLike, *, encoding: str | None = None) -> list[str]:
    """Reads one term a line. ``encoding`` is as for ``read_counts``."""
    return _read_terms(File(path, encoding))


def _read_terms(file: File) -> list[str]:
    terms = [line.strip(" \t") for line in file.text.rstrip().split("\n")]
    if "" in terms:
        raise file.error("is blank, which would shift every later term.", terms.index("") + 1)
    return terms


def read_mallet_state(path: PathLike, *, encoding: str | None = None) -> Fit:
    """Reads the counts, Θ, Φ, vocabulary and α of MALLET's ``--output-state`` file."""
    file = File(path, encoding)
    state = _mallet.read_state(file)
    fit = Fit(state.counts, state.theta, state.phi, vocabulary=state.vocabulary, alpha=state.alpha)
    return _with_notes(fit, [file.notes])


def read_fit(
    counts: PathLike,
    theta: PathLike,
    phi: PathLike,
    *,
    vocabulary: PathLike | None = None,
    normalize: Literal["rows", "factors"] | None = None,
    beta: float | None = None,
    encoding: str | None = None,
) -> Fit:
    """Reads three files, in any of the formats, into a ``Fit``. Labelled tables align by label.

    Args:
        counts, theta, phi: The files.
        vocabulary: A file with one term a line, for the columns of files without labels.
        normalize: As for ``Fit``.
        beta: For MALLET's word-topic counts, unless ``counts`` is the state file that has it.
        encoding: That of all the text files, as for ``read_counts``.
    """
    notes: list[Notes] = []

    def opened(path: PathLike) -> File:
        file = File(path, encoding)
        notes.append(file.notes)
        return file

    words, shares = load(opened(counts), "counts"), load(opened(theta), "theta")
    state = words.state
    beta = state.beta if beta is None and state else beta
    n_documents, n_topics = shares.values.shape
    topics = load(opened(phi), "phi", None, beta, n_topics)
    terms = None if vocabulary is None else _read_terms(opened(vocabulary))

    # These formats cannot show the empty documents, unused terms or unused topics at their end.
    words = words.at_least(len(terms) if terms else topics.values.shape[1])
    if state and n_documents > state.counts.shape[0]:
        words = words._replace(values=_widen(state.counts.T.tocsr(), n_documents).T.tocsr())
    if shares.format == "mallet-doc-topics":
        missing = max(topics.values.shape[0] - n_topics, 0)
        shares = shares._replace(values=np.pad(np.asarray(shares.values), ((0, 0), (0, missing))))
    fit = Fit(
        words.labelled(),
        shares.labelled(),
        topics.labelled(),
        vocabulary=terms,
        normalize=normalize,
    )
    return _with_notes(fit, notes)


def _with_notes(fit: Fit, of_files: list[Notes]) -> Fit:
    """Results repeat what reading warned of, but do not warn again."""
    fit._set(_notes={text: False for notes in of_files for text in notes} | fit._notes)
    return fit


def _widen(counts: Matrix, n_columns: int) -> Csr:
    """Checked counts with empty columns added, up to ``n_columns``."""
    counts = sparse.csr_array(counts)
    shape = counts.shape[0], max(counts.shape[1], n_columns)
    return sparse.csr_array((counts.data, counts.indices, counts.indptr), shape=shape)


def load(
    file: File, role: _Role, format: str | None = None, beta: float | None = None, n_topics: int = 0
) -> Loaded:
    one_of("format", format, (None, *_PLAIN_READERS, "table", *_MALLET_FORMATS[role]))
    format = format or detect_format(file, role)
    index = columns = state = None
    values: object
    if format == "table":
        values, index, columns = read_table(file, holds_shares=role != "counts")
    elif format == "mallet-state":
        state = _mallet.read_state(file)
        values, columns = getattr(state, role), None if role == "theta" else state.vocabulary
    elif format == "mallet-doc-topics":
        values = _mallet.read_doc_topics(file)
    elif format == "mallet-topic-word-weights":
        values, columns = _mallet.read_topic_word_weights(file)
    elif format == "mallet-word-topic-counts":
        beta = None if beta is None else real_number("beta", beta, 0, 1e100)
        values, columns = _mallet.read_word_topic_counts(file, beta, n_topics)
    else:
        values = _PLAIN_READERS[format](file)

    if columns:
        _labels.require_distinct(columns, f"{file.path}, columns")
    is_dense = role != "counts" or (format == "table" and (index or columns))
    matrix = (as_matrix if is_dense else as_counts)(values, str(file.path))
    is_gensims = format in ("mtx", "uci") and bool(_sparse_text.GENSIM_START.match(file.text))
    return Loaded(matrix, format, index, columns, state, format == "ldac" or is_gensims)


def detect_format(file: File, role: _Role) -> str:
    if file.content.startswith(b"\x93NUMPY"):
        return "npy"
    if file.content.startswith(b"PK\x03\x04"):
        return "npz"
    text = file.text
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
