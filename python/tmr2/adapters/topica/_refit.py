"""Refit a topica model. A model keeps its settings and seed, but not the arguments of ``fit``."""

import contextlib
import inspect
import tempfile
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import topica

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import is_matrix, only_column, rereadable
from tmr2._models.adapter import PER_DOCUMENT
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    construction_of,
    require_corpus,
    training_function,
)
from tmr2._tables.foreign import is_missing
from tmr2._tables.per_document import rows_of

_PER_DOCUMENT = {*PER_DOCUMENT, "prevalence", "covariates", "features", "labels", "authors", "data"}
_SUPERVISION = {"authors", "covariates", "groups", "labels", "prevalence", "y"}


def kept(model: object, name: str) -> Any:
    """Return an attribute or ``None``. topica raises an error for attributes that a model lacks."""
    with contextlib.suppress(RuntimeError):
        return getattr(model, name, None)
    return None


def is_supervised(model: Any) -> bool:
    """Test whether a model's fit takes labels or covariates, which the model does not keep."""
    return not _SUPERVISION.isdisjoint(inspect.signature(model.fit).parameters)


def candidate_for(
    model: Any, corpus: Any, options: Mapping[str, object], run: Run
) -> Candidate | None:
    if isinstance(model, topica.BERTopic | topica.Top2Vec) or not hasattr(model, "settings"):
        return None
    require_corpus(model, corpus)
    constructor = {name: value for name, value in model.settings.items() if name != "seed"}
    _, *parameters = inspect.signature(model.fit).parameters.values()
    names = {parameter.name for parameter in parameters} - {"inference"}
    given = {name: value for name, value in options.items() if name in names}
    lacking = [p.name for p in parameters if p.default is p.empty and p.name not in given]
    remedy = _remedy(model, constructor, [*given, *lacking])
    if isinstance(model, topica.KeyATM | topica.SeededLDA):
        raise cannot_refit(model, "does not keep its seed words", remedy)
    if lacking:
        reason = f"does not keep the {' and '.join(lacking)} that its fit needs"
        error = cannot_refit(model, reason, remedy)
        raise type(error)(f'{error} Or pass model_options={{"{lacking[0]}": ...}}.')

    is_fitted, vocabulary = kept(model, "doc_topic") is not None, kept(model, "vocabulary")
    if isinstance(corpus, topica.Corpus):
        corpus, vocabulary = corpus.documents(), vocabulary or corpus.vocabulary
    # These settings do not affect the result, and by default each fit would use every core.
    settings: dict[str, Any] = {"num_threads": 1} if "num_threads" in names else {}
    settings |= {"iters": _iterations(model)} | constructor
    settings |= {name: value for name, value in given.items() if name not in _PER_DOCUMENT}
    size = next((name for name in ("num_topics", "num_sub") if name in settings), None)
    is_default_alpha = type(model).__name__ == "AuthorTopic" and (
        settings["alpha"] == 50 / settings["num_topics"]
    )
    return Candidate(
        partial(_fit, type(model), tuple(constructor), vocabulary),
        settings | ({"alpha": None} if is_default_alpha else {}),
        corpus,
        _token_lists(corpus),
        size,
        is_fitted,
        takes=sorted(given.keys() & _PER_DOCUMENT),
        used_options=given,
        of_training=[name for name in settings if name not in (*constructor, "num_threads")],
        n_cores=settings.get("num_threads") or 1,
        seed=model.settings.get("seed"),
        remedy=remedy,
        for_each_topic=["alpha"] * np.ndim(settings.get("alpha") or 0),
        follow_size=["alpha"] * is_default_alpha,
    )


def _fit(
    cls: type,
    of_constructor: Collection[str],
    vocabulary: list[str] | None,
    settings: Mapping[str, object],
    documents: list[list[str]],
    seed: int,
    **values: Any,
) -> object:
    model = cls(seed=seed, **{name: settings[name] for name in of_constructor})
    corpus = topica.Corpus.from_documents(documents, vocabulary=vocabulary)
    arguments = {n: v for n, v in settings.items() if n not in of_constructor and v is not None}
    for name in values:  # a Corpus drops documents that become empty
        rows = rows_of(values[name], np.array(corpus.kept_indices))
        arguments[name] = rows.tolist() if getattr(rows, "ndim", 0) == 1 else rows
    model.fit(corpus, **arguments)
    return model


def _iterations(model: Any) -> int | None:
    """Return the last recorded iteration, unless training converged. NMF also records its start."""
    history = kept(model, "fit_history")
    if not history or kept(model, "converged"):
        return None
    return int(history[-1][0]) - (type(model).__name__ == "NMF")


def _token_lists(corpus: object) -> list[Any]:
    corpus = only_column(corpus, "corpus")
    documents: list[Any] = [] if is_matrix(corpus) else rereadable(corpus)
    if not documents or any(isinstance(tokens, str) for tokens in documents):
        raise InputError(
            "topica is refitted from token lists, so pass token lists or a topica Corpus."
        )
    return [[] if is_missing(tokens) else list(tokens) for tokens in documents]


def _remedy(model: object, constructor: Mapping[str, object], given: Collection[str]) -> str:
    takes = sorted(_PER_DOCUMENT.intersection(given))
    arguments = ", ".join(["list(documents)", *(f"{name}={name}" for name in takes)])
    fit = f"refit.fit({arguments})  # and its other arguments, such as iters"
    return training_function(construction_of(model, constructor, "seed=seed"), fit, takes=takes)


def reduced(model: Any) -> tuple[Callable[..., object], tuple[object, ...]] | None:
    """Return a call that rebuilds a model. Only AnchorLDA is picklable, and it has no ``save``."""
    if type(model).__name__ == "AnchorLDA":
        return None
    with tempfile.TemporaryDirectory() as folder:
        model.save(str(path := Path(folder) / "model"))
        return _loaded, (type(model), path.read_bytes())


def _loaded(cls: Any, content: bytes) -> object:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model").write_bytes(content)
        return cls.load(str(path))
