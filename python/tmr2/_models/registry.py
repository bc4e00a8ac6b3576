"""Finds the source for a model."""

import dataclasses
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import TypeAlias

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._corpus.weighting import Weighting
from tmr2._fit.description import Description, description_of
from tmr2._fit.fit import Fit
from tmr2._models import r
from tmr2._models.composed import BuiltInSource
from tmr2._models.evidence import WeightingEvidence
from tmr2._models.fit import from_fit
from tmr2._models.registered import Extractor, Registered
from tmr2._models.source import Source
from tmr2._models.weighing import WeightingPolicy

# Makes the source of a model, or refuses the model. Its keywords are the users' options.
Adapter: TypeAlias = Callable[..., BuiltInSource]

# From the name of a package and of its module in tmr2.adapters, to the name that people use.
TOOLKITS = {
    "bertopic": "BERTopic",
    "gensim": "gensim",
    "lda": "lda",
    "pyspark": "Spark ML",
    "sklearn": "scikit-learn",
    "tomotopy": "tomotopy",
    "topica": "topica",
}

_extractors: dict[type, Extractor] = {}


def register(cls: type, extract: Extractor) -> None:
    """Teaches every function of the library to take models of ``cls`` and its subclasses.

    ``extract(model, corpus, **options)`` returns a ``Fit``, or yields one for each batch of
    documents. It gets the keywords that tmr2 does not use itself, and ``documents`` if that is
    not ``"auto"``. A registered function takes precedence over a built-in adapter.
    """
    if not isinstance(cls, type) or not callable(extract):
        raise TypeError("register takes a class and a function extract(model, corpus, **options)")
    _extractors[cls] = extract


def resolve(model: object, options: Mapping[str, object]) -> Source:
    if extract := _extractor_for(model):
        return Registered(model, extract, options)
    return adapt(model, options)


def adapt(model: object, options: Mapping[str, object]) -> BuiltInSource:
    """The built-in source of a model."""
    adapter, takes_as_given = _adapter_for(model), options.get("tfidf") is False
    if takes_as_given and "tfidf" not in _option_names(adapter):
        options = {name: value for name, value in options.items() if name != "tfidf"}
    if options and (unknown := [name for name in options if name not in _option_names(adapter)]):
        raise TypeError(
            f"unexpected keyword {unknown[0]!r}; the options for a {type(model).__name__} are: "
            f"{', '.join(_option_names(adapter)) or 'none'}"
        )
    source = adapter(model, **options)
    if not takes_as_given:
        return source
    policy = dataclasses.replace(source.policy, takes_as_given=True)
    return dataclasses.replace(source, policy=policy)


def weighting_policy(
    tfidf: object, n_terms: int, evidence: WeightingEvidence | None = None
) -> WeightingPolicy:
    """The option ``tfidf``, which may come from another toolkit than the model."""
    if tfidf is None or tfidf is False:
        return WeightingPolicy(evidence=evidence, takes_as_given=tfidf is False)
    for _, module in _adapters_of(tfidf):
        if hasattr(module, "_weigher_for") and (weigh := module._weigher_for(tfidf, n_terms)):
            return WeightingPolicy(Weighting.measured(weigh, n_terms), evidence)
    raise InputError(
        f"tfidf must be False, or the fitted weighting of the model's {n_terms:,} terms: gensim's "
        "TfidfModel or LogEntropyModel, scikit-learn's TfidfTransformer or TfidfVectorizer, or "
        "Spark's IDFModel."
    )


def accepted_options(model: object, options: Mapping[str, object]) -> dict[str, object]:
    """Those of the options that this model has."""
    if not options:
        return {}
    if extract := _extractor_for(model):
        parameters = inspect.signature(extract).parameters
        takes_any = any(entry.kind is entry.VAR_KEYWORD for entry in parameters.values())
        names = list(options if takes_any else parameters)
    else:
        names = _option_names(_adapter_for(model)) + ["tfidf"] * (options.get("tfidf") is False)
    return {name: value for name, value in options.items() if name in names}


def describe(model: object, options: Mapping[str, object]) -> Description:
    """With the options under which it was read."""
    if _extractor_for(model):
        found = description_of(model, {})
    elif isinstance(model, Fit):
        found = model._description or description_of("", {"alpha": model.alpha})
    elif isinstance(model, r.RModel):
        found = model._description
    else:
        package, module, _ = _toolkit_of(model)
        version = getattr(sys.modules[package], "__version__", "")
        found = module._describe(model)
        found["toolkit"] = f"{TOOLKITS[package]} {version}".strip()
    # An array has a value for each document, and is no setting.
    words = {name: value for name, value in options.items() if isinstance(value, str)}
    return {**found, "settings": found["settings"] | words}


def _extractor_for(model: object) -> Extractor | None:
    return next((_extractors[cls] for cls in type(model).__mro__ if cls in _extractors), None)


def _adapter_for(model: object) -> Adapter:
    if isinstance(model, r.RModel):
        return r.adapter_for(model)
    return from_fit if isinstance(model, Fit) else _toolkit_of(model)[2]


def _adapters_of(value: object) -> Iterator[tuple[str, ModuleType]]:
    """A toolkit's adapter is imported only for an object that descends from that toolkit."""
    for package in dict.fromkeys(cls.__module__.partition(".")[0] for cls in type(value).__mro__):
        if package in TOOLKITS:
            yield package, importlib.import_module(f"tmr2.adapters.{package}")


def _toolkit_of(model: object) -> tuple[str, ModuleType, Adapter]:
    for package, module in _adapters_of(model):
        adapter: Adapter | None = module._adapter_for(model)
        if adapter:
            return package, module, adapter
    raise UnsupportedModelError(
        f"tmr2 does not know {type(model).__name__} as a topic model. Pass its arrays as "
        "tmr2.Fit(counts, theta, phi), its clusters as tmr2.Fit.from_clusters(counts, labels), or "
        "add the class with tmr2.register."
    )


def _option_names(adapter: Adapter) -> list[str]:
    return list(inspect.signature(adapter).parameters)[1:]
