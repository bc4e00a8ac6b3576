"""Detect the kind of a saved model, and load the models of Python toolkits."""

import contextlib
import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmr2._base.errors import InputError, extra
from tmr2._cli.trust import only_known_names
from tmr2._models.registry import TOOLKITS
from tmr2.io._file import unpacked
from tmr2.io._mallet import STATE_START
from tmr2.io._r.objects import is_of_r


def is_mallet_state(path: Path) -> bool:
    """Return whether this is a MALLET state. A pipe must be, because saved models need a path."""
    return not path.is_file() or STATE_START.encode() in _head(path).replace(b"\0", b"")


def is_r_model(path: Path) -> bool:
    return path.is_file() and is_of_r(_head(path), path.suffix)


def _head(path: Path) -> bytes:
    with path.open("rb") as source, unpacked(source, path) as stream:
        return stream.read(200)


def load_model(path: Path, is_trusted: bool) -> object:
    """Load a saved model.

    If trusted, it may run any code, as even tomotopy's files hold pickles.
    """
    with path.open("rb") as source, unpacked(source, path) as stream:
        head = stream.read(16)
        while stream is not source and stream.read(1 << 24):
            pass  # read up to the checksum, which an unpickler would not reach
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
    # Missing parts are in files next to the pickle. The adapter reports any that are not there.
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
    except ValueError:  # a pickle from Python 2
        with path.open("rb") as source, unpacked(source, path) as stream:
            return pickle.load(stream, encoding="latin1")


def _lacks_parts(model: object) -> bool:
    """Return whether gensim's ``save`` put parts of a model into separate files."""
    if not isinstance(model, getattr(sys.modules.get("gensim.utils"), "SaveLoad", ())):
        return False
    fields = vars(model)
    aside = (
        name for kind in ("__numpys", "__scipys", "__ignoreds") for name in fields.get(kind, ())
    )
    return not fields.keys() >= set(aside) or any(map(_lacks_parts, fields.values()))


def is_bertopic_folder(path: Path) -> bool:
    return (path / "topics.json").is_file()


def load_bertopic_folder(path: Path, is_trusted: bool) -> object:
    """Load the folder that BERTopic saves with safetensors or PyTorch."""
    with extra("bertopic"):
        from bertopic import BERTopic

    # BERTopic warns if it has no embedding model, which the training documents do not need.
    logging.getLogger("BERTopic").setLevel(logging.ERROR)
    try:
        if is_trusted:
            return BERTopic.load(path)
        with only_known_names(path):
            return _without_embedder(path)
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # BERTopic's parsers may raise anything
        raise InputError(
            f"{path}: is a damaged or incomplete BERTopic folder ({type(error).__name__}: {error})."
        ) from error


def _without_embedder(path: Path) -> object:
    """Load a BERTopic without its embedding model, which would otherwise be downloaded."""
    from bertopic import _bertopic, _save_utils

    topics, settings, *others = _save_utils.load_local_files(path)
    settings.pop("embedding_model", None)
    return _bertopic._create_model_from_files(topics, settings, *others, warn_no_backend=False)
