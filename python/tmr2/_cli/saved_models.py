"""Loads the saved models and corpus files that the command line is given."""

import contextlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError, extra
from tmr2._cli.unpickling import only_known_names
from tmr2._models.registry import TOOLKITS, adapt
from tmr2._tables.labels import Axis, named
from tmr2.io._documents import holds_documents, read_documents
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
    return path.is_file() and is_of_r(_head(path), path.suffix)


def _head(path: Path) -> bytes:
    with path.open("rb") as source, unpacked(source, path) as stream:
        return stream.read(200)


def load_model(path: Path, is_trusted: bool) -> object:
    """A trusted file may run any code, as a pickle can. tomotopy's files hold one too."""
    with path.open("rb") as source, unpacked(source, path) as stream:
        head = stream.read(16)
        while stream is not source and stream.read(1 << 24):
            pass  # to its checksum, before which an unpickler stops
    load: Callable[[Path], object] = _load_pickle
    if b"TPTK" in head:
        from tmr2.adapters.tomotopy._saved import load
    with contextlib.nullcontext() if is_trusted else only_known_names(path):
        try:
            return load(path)
        except (InputError, MemoryError):
            raise
        except ModuleNotFoundError as error:
            raise _missing(path, error) from error
        except Exception as error:  # unpickling can raise anything
            raise InputError(
                f"{path}: is not a saved gensim, tomotopy, scikit-learn or R model, nor a MALLET "
                f"state, or it is damaged ({type(error).__name__}: {error})."
            ) from error


def _load_pickle(path: Path) -> object:
    model = _unpickled(path)
    # They lie in files beside the pickle. The adapter reports missing ones.
    return type(model).load(str(path)) if _lacks_parts(model) else model


def _missing(path: Path, error: ModuleNotFoundError) -> Exception:
    module = error.name or ""
    if module in TOOLKITS:
        with extra(module):
            raise error
    if module.startswith("gensim.models.wrappers"):
        return InputError(
            f"{path}: is a model of {module}, which gensim 4 has dropped. For LdaMallet, score the "
            "state file that MALLET wrote for it, whose name ends in state.mallet.gz."
        )
    return InputError(f"{path}: needs the module {module}, which is not installed.")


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
        return read_documents(file, format, column, terms.vocabulary).as_corpus(terms.document_of)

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
