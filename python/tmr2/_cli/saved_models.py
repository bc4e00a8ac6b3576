"""Loads the saved models and corpus files that the command line is given."""

import pickle
import sys
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError
from tmr2._base.extras import extra
from tmr2._data.axis import Axis, named
from tmr2._models.registry import adapt
from tmr2.io._documents import composed_like, holds_documents, read_column, read_lines
from tmr2.io._file import File
from tmr2.io._formats import detect_format, load
from tmr2.io._mallet import STATE_START
from tmr2.io._packed import unpacked
from tmr2.io._r.objects import is_of_r
from tmr2.io._readers import read_terms


def is_mallet_state(path: Path) -> bool:
    """A saved model needs its path, so that is all that a pipe can hold."""
    return not path.is_file() or STATE_START.encode() in _head(path).replace(b"\0", b"")


def is_r_model(path: Path) -> bool:
    return is_of_r(_head(path), path.suffix)


def _head(path: Path) -> bytes:
    with path.open("rb") as source, unpacked(source, path) as stream:
        return stream.read(200)


def load_model(path: Path) -> object:
    """Runs code from the file, as any pickle may; tomotopy's files hold one too."""
    with path.open("rb") as stream:
        head = stream.read(16)
    if b"TPTK" in head:
        from tmr2.adapters.tomotopy._saved import load as load_tomotopy

        return load_tomotopy(path)
    try:
        model = _unpickled(path)
        if _lacks_parts(model):
            # They lie in files beside the pickle. The adapter reports missing ones.
            model = type(model).load(str(path))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in ("gensim", "sklearn", "lda", "bertopic"):
            with extra(package):
                raise
        raise
    except MemoryError:
        raise
    except Exception as error:  # unpickling can raise anything
        raise InputError(
            f"{path}: is not a saved gensim, tomotopy, scikit-learn or R model, nor a MALLET "
            f"state, or it is damaged ({type(error).__name__}: {error})."
        ) from error
    return model


def _unpickled(path: Path) -> Any:
    import joblib  # slow to load, and only pickles need it

    try:
        return joblib.load(path)  # which reads plain and compressed pickles as well
    except ValueError:  # of Python 2
        with path.open("rb") as source, unpacked(source, path) as stream:
            return pickle.load(stream, encoding="latin1")


def _lacks_parts(model: object) -> bool:
    """Whether gensim's ``save`` set some aside, which ``pickle`` and ``joblib`` do not."""
    if not isinstance(model, getattr(sys.modules.get("gensim.utils"), "SaveLoad", ())):
        return False
    fields = vars(model)
    aside = (
        name for kind in ("__numpys", "__scipys", "__ignoreds") for name in fields.get(kind, ())
    )
    return not fields.keys() >= set(aside) or any(map(_lacks_parts, fields.values()))


def load_corpus(file: File, model: object, vocabulary: File | None, column: str | None) -> object:
    """Counts in any format, or else documents: one a line, or in a column."""
    terms = adapt(model, {}).terms
    format = detect_format(file, "counts")
    if column is not None or (format == "table" and holds_documents(file, terms.vocabulary)):
        texts = read_lines(file) if column is None else read_column(file, format, column)
        return list(map(terms.document_of, composed_like(texts, terms.vocabulary)))

    loaded = load(file, "counts", format, are_terms_known=True)
    if not vocabulary or named(loaded.table.columns):
        return loaded.at_least(terms.n_terms)
    given = tuple(read_terms(vocabulary))
    table = loaded.at_least(len(given))
    if len(given) != table.values.shape[1]:
        raise InputError(
            f"{vocabulary.path}: has {len(given):,} terms, but {file.path} has "
            f"{table.values.shape[1]:,}."
        )
    return table._replace(columns=Axis(given), is_array=False)
