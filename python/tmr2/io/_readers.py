"""The public readers."""

import functools
import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.notes import Notes
from tmr2._fit.description import description_of
from tmr2._fit.fit import Fit, with_origin
from tmr2._models.r import RModel
from tmr2._tables.arrays import Csr, Matrix
from tmr2._tables.labels import Axis, Labels, as_labels, named
from tmr2._tables.table import Table, ids_of_theta
from tmr2.io import _documents, _mallet
from tmr2.io._file import File, PathLike
from tmr2.io._formats import Loaded, detect_format, load, with_n_columns
from tmr2.io._r.models import read_model, read_models

if TYPE_CHECKING:
    from pandas import DataFrame


# Small tables stay dense, because pandas supports fewer operations on sparse columns.
_LEAST_SPARSE_CELLS = 1 << 16


@with_shared_parameters
def read_counts(
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    name: str | None = None,
    header: bool | None = None,
) -> "Matrix | DataFrame":
    """Read a matrix of counts, with a row for each document.

    Parameters
    ----------
    $path
    format : str, optional
        ``"mtx"``, ``"npy"``, ``"npz"``, ``"ldac"``, ``"uci"``, ``"table"`` for CSV or TSV,
        ``"xlsx"``, ``"parquet"``, ``"r"`` or ``"mallet-state"``. By default, the format is detected
        from the content.
    $encoding
    $matrix_name
    $header

    Returns
    -------
    scipy.sparse.csr_array or pandas.DataFrame of shape (n_documents, n_terms)
        A DataFrame if the file has labels. Its columns are sparse for a sparse format, or for a
        large table that is mostly zeros.

    Examples
    --------
    >>> import tmr2
    >>> from pathlib import Path
    >>> _ = Path("counts.csv").write_text("id,bat,vote\\nfirst,3,0\\nsecond,1,4\\n")
    >>> tmr2.io.read_counts("counts.csv")
            bat  vote
    first   3.0   0.0
    second  1.0   4.0
    """
    file = File(path, encoding, header)
    format = detect_format(file, "counts") if format is None else format
    table = load(file, "counts", format, name=name).table
    return for_users(table, is_sparse=format in ("mallet-state", "r"))


@with_shared_parameters
def read_theta(
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    name: str | None = None,
    header: bool | None = None,
) -> "Matrix | DataFrame":
    """Read Θ, the topic shares of each document.

    Parameters
    ----------
    $path
    format : str, optional
        ``"mtx"``, ``"npy"``, ``"npz"``, ``"ldac"``, ``"uci"``, ``"table"`` for CSV or TSV,
        ``"xlsx"``, ``"parquet"``, ``"r"``, ``"mallet-state"`` or ``"mallet-doc-topics"``. By
        default, the format is detected from the content.
    $encoding
    $matrix_name
    $header

    Returns
    -------
    numpy.ndarray or pandas.DataFrame of shape (n_documents, n_topics)
        A DataFrame if the file has labels.

    Examples
    --------
    >>> import tmr2
    >>> from pathlib import Path
    >>> _ = Path("theta.csv").write_text("0,9;0,1\\n0,25;0,75\\n")
    >>> tmr2.io.read_theta("theta.csv").tolist()
    [[0.9, 0.1], [0.25, 0.75]]
    """
    return for_users(load(File(path, encoding, header), "theta", format, name=name).table)


@with_shared_parameters
def read_phi(
    path: PathLike,
    *,
    format: str | None = None,
    beta: float | None = None,
    encoding: str | None = None,
    name: str | None = None,
    header: bool | None = None,
) -> "Matrix | DataFrame":
    """Read Φ, the term probabilities of each topic.

    Parameters
    ----------
    $path
    format : str, optional
        ``"mtx"``, ``"npy"``, ``"npz"``, ``"ldac"``, ``"uci"``, ``"table"`` for CSV or TSV,
        ``"xlsx"``, ``"parquet"``, ``"r"``, ``"mallet-state"``, ``"mallet-topic-word-weights"`` or
        ``"mallet-word-topic-counts"``. By default, the format is detected from the content.
    beta : float, optional
        MALLET's β. It is required for word-topic counts, which do not include it.
    $encoding
    $matrix_name
    $header

    Returns
    -------
    numpy.ndarray or pandas.DataFrame of shape (n_topics, n_terms)
        A DataFrame if the file has labels.

    Examples
    --------
    >>> import tmr2
    >>> from pathlib import Path
    >>> _ = Path("phi.csv").write_text("bat,vote\\n0.9,0.1\\n0.2,0.8\\n")
    >>> tmr2.io.read_phi("phi.csv")
       bat  vote
    0  0.9   0.1
    1  0.2   0.8
    """
    return for_users(load(File(path, encoding, header), "phi", format, beta=beta, name=name).table)


@with_shared_parameters
def read_vocabulary(path: PathLike, *, encoding: str | None = None) -> list[str]:
    """Read a file with one term on each line.

    Parameters
    ----------
    $path
    $encoding

    Returns
    -------
    list of str
        The terms, in their order.

    Examples
    --------
    >>> import tmr2
    >>> from pathlib import Path
    >>> _ = Path("terms.txt").write_text("bat\\nvote\\n")
    >>> tmr2.io.read_vocabulary("terms.txt")
    ['bat', 'vote']
    """
    return read_terms(File(path, encoding))


def read_terms(file: File) -> list[str]:
    file.require_text_room()
    terms = [line.strip(" \t") for line in file.text.rstrip().split("\n")]
    if "" in terms:
        raise file.error("is blank, which would shift every later term.", terms.index("") + 1)
    return terms


@with_shared_parameters
def read_mallet_state(path: PathLike, *, encoding: str | None = None) -> Fit:
    """Read the file that MALLET writes with ``--output-state``.

    Parameters
    ----------
    $path
    $encoding

    Returns
    -------
    Fit
        The counts, Θ, Φ, vocabulary and α.

    Examples
    --------
    >>> import tmr2
    >>> tmr2.io.read_mallet_state("state.gz")
    <Fit: 10 documents, 19 terms, 3 topics>
    """
    file = File(path, encoding)
    state = _mallet.read_state(file)
    fit = Fit(state.counts, state.theta, state.phi, vocabulary=state.vocabulary, alpha=state.alpha)
    description = description_of("LDA", {"alpha": fit.alpha, "beta": state.beta})
    return with_origin(fit, file.notes, {**description, "toolkit": "MALLET"})


def read_r_model(path: PathLike, *, name: str | None = None, encoding: str | None = None) -> RModel:
    """Read a model of topicmodels, stm, textmineR, tidylda, seededlda or keyATM, without R.

    Parameters
    ----------
    path : str or path-like
        A file that R wrote with ``saveRDS`` or ``save``.
    name : str or int, optional
        Selects one model of a workspace or a list. It is a name such as ``"k3"`` or ``"fits$k3"``
        or, for a list without names, a number from 1.
    encoding : str, optional
        The encoding of strings for which the file declares none. The default is UTF-8.

    Returns
    -------
    RModel
        The model, which every function of tmr2 accepts.

    Examples
    --------
    >>> import tmr2
    >>> model = tmr2.io.read_r_model("lda.rds")
    >>> round(tmr2.score(model, tmr2.io.read_counts("dtm.rds")), 2)
    0.6
    """
    return read_model(File(path, encoding), name)


def read_r_models(path: PathLike, *, encoding: str | None = None) -> dict[str, RModel]:
    """Read every topic model of an R workspace or list, without R.

    Parameters
    ----------
    path : str or path-like
        A file that R wrote with ``saveRDS`` or ``save``.
    encoding : str, optional
        The encoding of strings for which the file declares none. The default is UTF-8.

    Returns
    -------
    dict of RModel
        The models by name, as `tmr2.compare` takes them.

    Examples
    --------
    >>> import tmr2
    >>> list(tmr2.io.read_r_models("fits.rds"))
    ['named$vem', 'named$gibbs', 'table$model[[1]]']
    """
    file = File(path, encoding)
    return {name or file.path.stem: model for name, model in read_models(file).items()}


@with_shared_parameters
def read_fit(
    counts: PathLike,
    theta: PathLike,
    phi: PathLike,
    *,
    vocabulary: PathLike | None = None,
    normalize: Literal["rows", "factors"] | None = None,
    beta: float | None = None,
    text_column: str | int | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Fit:
    """Read counts, Θ and Φ from three files, in any of the formats.

    Tables that have labels are aligned by them.

    Parameters
    ----------
    counts : str or path-like
        The file of counts. It may be text instead, with a document on each line and spaces
        between its tokens.
    theta : str or path-like
        The file of the documents' topic shares.
    phi : str or path-like
        The file of the topics' term probabilities.
    vocabulary : str or path-like, optional
        A file with one term on each line, for the columns of files without labels.
    normalize : {"rows", "factors"}, optional
        ``"rows"`` if Θ and Φ are tables of counts, and ``"factors"`` if they are NMF's W and H.
    beta : float, optional
        MALLET's β for its word-topic counts, unless ``counts`` is the state file that has it.
    text_column : str or int, optional
        The name of the column of documents, if ``counts`` is a table of them or JSON. In a table
        with no header, it is a number from 1. A column of ids beside it aligns them with Θ.
    $encoding
    $header

    Returns
    -------
    Fit
        The three matrices, aligned with each other.

    Examples
    --------
    >>> import tmr2
    >>> from pathlib import Path
    >>> _ = Path("texts.txt").write_text("bat bat bat\\nvote bat vote vote\\n")
    >>> _ = Path("theta.csv").write_text("1.0,0.0\\n0.1,0.9\\n")
    >>> _ = Path("phi.csv").write_text("bat,vote\\n0.9,0.1\\n0.2,0.8\\n")
    >>> tmr2.io.read_fit("texts.txt", "theta.csv", "phi.csv")
    <Fit: 2 documents, 2 terms, 2 topics>
    """
    notes: list[Notes] = []

    @functools.cache
    def cached(path: Path) -> File:
        notes.append((file := File(path, encoding, header)).notes)
        return file

    def opened(path: PathLike) -> File:
        """Open each path only once, because one piped state file may serve as all three."""
        return cached(Path(path)) if isinstance(path, str | os.PathLike) else File(path)

    source = opened(counts)
    format = detect_format(source, "counts")
    words = load(source, "counts", format) if format == "mallet-state" else None
    beta = words.state.beta if beta is None and words and words.state else beta
    shares = load(opened(theta), "theta")
    n_documents, n_topics = shares.table.values.shape
    topics = load(opened(phi), "phi", beta=beta, n_topics=n_topics).table
    given = None if vocabulary is None else tuple(read_terms(opened(vocabulary)))
    terms = topics.columns.texts if topics.columns and named(topics.columns) else given

    table: Any
    if text_column is not None or _documents.holds_documents(source, format, terms):
        table, shares = _tokens(source, format, text_column, shares, len(topics.values), terms)
    else:
        words = words or load(source, "counts", format, are_terms_known=True)
        table = words.at_least(len(given) if given else topics.values.shape[1])
        if words.state:  # a state omits trailing empty documents
            table = table._replace(
                values=with_n_columns(table.values.T.tocsr(), n_documents).T.tocsr()
            )
    by_document = _completed(shares, table, len(topics.values), source.notes)
    fit = Fit(table, by_document, topics, vocabulary=given, normalize=normalize)
    return with_origin(fit, itertools.chain.from_iterable(notes))


def _tokens(
    file: File,
    format: str,
    column: str | int | None,
    shares: Loaded,
    n_topics: int,
    terms: Labels | None,
) -> tuple[object, Loaded]:
    """Return the documents, and Θ without any labels that only number its rows."""
    if terms is None:
        raise file.error(
            "holds text, which can be counted only if the terms of phi are known. Give them with "
            "vocabulary= or --vocabulary."
        )
    labels = ids_of_theta(shares.table, n_topics)
    documents = _documents.read_documents(
        file, format, column, terms, labels, len(shares.table.values)
    )
    if shares.names and all(isinstance(text, str) for text in documents.texts):
        return _mallet.documents_of(list(map(str, documents.texts)), shares.names, terms), shares
    # R's write.csv numbers the rows from 1, which does not contradict the documents' own ids.
    numbers = as_labels(range(1, len(documents.texts) + 1))
    has_other_ids = documents.ids and all(
        set(ids.texts) != set(numbers) for ids in documents.ids.levels
    )
    if labels and labels.texts == numbers and has_other_ids:
        shares = shares._replace(table=shares.table._replace(rows=None))
    return documents.as_corpus(str.split), shares


def _completed(shares: Loaded, counts: object, n_topics: int, notes: Notes) -> Table[Any]:
    """Pad MALLET's Θ with trailing unused topics, and label it if the counts have names."""
    table = shares.table
    if shares.names is None:
        return table
    values = np.pad(table.values, ((0, 0), (0, max(n_topics - table.values.shape[1], 0))))
    if isinstance(counts, Table) and len(set(shares.names)) > 1:
        if named(counts.rows):
            return table._replace(values=values, rows=Axis(shares.names))
        if named(Axis(shares.names)):
            notes.add("paired-by-position", reason="no names")
    return table._replace(values=values)


def for_users(table: Table[Any], is_sparse: bool = False) -> "Matrix | DataFrame":
    """Return the values, as a DataFrame if they have labels."""
    values, n_cells = table.values, table.values.shape[0] * table.values.shape[1]
    if table.rows is None and table.columns is None:
        matrix: Matrix = values
        return matrix
    import pandas as pd

    # Drop the name of the index, so that a table reads the same with and without it.
    rows = table.rows.to_index() if table.rows else None
    rows = rows if rows is None or rows.nlevels > 1 else rows.rename(None)
    columns = table.columns.to_index() if table.columns else None
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, rows, columns, copy=False)
    if is_sparse or n_cells >= max(3 * values.nnz, _LEAST_SPARSE_CELLS):
        return _sparse_frame(values, rows, columns)
    return pd.DataFrame(values.astype(np.float64).toarray(), rows, columns, copy=False)


def _sparse_frame(counts: Csr, rows: Any, columns: Any) -> "DataFrame":
    import pandas as pd

    # With an integer dtype, entries that are not stored read as 0. With floats, pandas makes them
    # NaN.
    is_whole = bool(((counts.data % 1 == 0) & (abs(counts.data) <= 2**53)).all())
    values = counts.astype(np.int64) if is_whole else counts
    frame: DataFrame = pd.DataFrame.sparse.from_spmatrix(values, rows, columns)  # type: ignore[attr-defined]
    return frame if is_whole else frame.fillna(0.0)
