"""Loads the saved models and corpus files that the command line is given."""

import codecs
import sys
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError
from tmr2._base.extras import extra
from tmr2._models.registry import adapt
from tmr2.io._file import File, unpacked
from tmr2.io._mallet import STATE_START
from tmr2.io._readers import detect_format, load, read_vocabulary


def is_mallet_state(path: Path) -> bool:
    with unpacked(path) as stream:
        head = stream.read(100)
    return head.removeprefix(codecs.BOM_UTF8).startswith(STATE_START.encode())


def load_model(path: Path) -> object:
    """Runs code from the file, as any pickle may; tomotopy's files hold one too."""
    with path.open("rb") as stream:
        head = stream.read(16)
    if b"TPTK" in head:
        from tmr2.adapters.tomotopy._saved import load as load_tomotopy

        return load_tomotopy(path)
    import joblib  # slow to load, and only pickles need it

    try:
        model = joblib.load(path)  # which reads plain and compressed pickles as well
        cls: Any = type(model)
        if issubclass(cls, getattr(sys.modules.get("gensim.utils"), "SaveLoad", ())):
            # Its arrays lie in files beside the pickle. The adapter reports missing ones.
            model = cls.load(str(path))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in ("gensim", "sklearn", "lda", "bertopic"):
            with extra(package):
                raise
        raise
    except Exception as error:  # unpickling can raise anything
        raise InputError(
            f"{path}: is not a saved gensim, tomotopy or scikit-learn model, nor a MALLET state, "
            f"or it is damaged ({type(error).__name__}: {error})."
        ) from error
    return model


def load_corpus(path: Path, model: object, vocabulary: Path | None, encoding: str | None) -> object:
    """Counts in any format, or else one document a line."""
    file = File(path, encoding)
    terms = adapt(model, {}).terms
    format = detect_format(file, "counts")
    if format == "table" and file.suffix not in (".csv", ".tsv"):
        lines = file.text.removesuffix("\n").split("\n")
        return list(map(terms.document_of, lines))

    loaded = load(file, "counts", format)
    given = None
    if vocabulary and not loaded.columns:
        given = tuple(read_vocabulary(vocabulary, encoding=encoding))
    loaded = loaded.at_least(len(given or ()) or terms.n_terms)
    if given and len(given) != loaded.values.shape[1]:
        raise InputError(
            f"{vocabulary}: has {len(given):,} terms, but {path} has {loaded.values.shape[1]:,}."
        )
    return loaded._replace(columns=given or loaded.columns).labelled()
