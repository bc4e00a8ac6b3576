"""Finds the source for a model: by a toolkit's adapter, or by the user's own function."""

import dataclasses
import importlib
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, Self, TypeAlias

import numpy as np

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._corpus.forms import count_documents, rereadable
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Weighting
from tmr2._fit.batch import Batch
from tmr2._fit.description import Description, description_of
from tmr2._fit.fit import Fit, as_batch, describe_fit
from tmr2._models import r
from tmr2._models.built_in import BuiltInSource, from_fit
from tmr2._models.source import Source
from tmr2._models.weights import WeightingEvidence, WeightingPolicy
from tmr2._tables.arrays import Csr, Floats, Matrix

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


Extractor: TypeAlias = Callable[..., Fit | Iterable[Fit]]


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
        found = describe_fit(model)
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


@dataclasses.dataclass(frozen=True)
class Registered:
    """A `Source` that leaves the corpus, in whatever form, to the function."""

    model: object
    extract: Extractor
    options: Mapping[str, object]

    n_stored = None
    option = None

    def own(self, run: Run) -> Iterator[Batch]:
        return self._batches(None, 0, run)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        found = self._batches(corpus, 0, run)
        return found if run.documents == "training" else _as_inferred(found)

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        documents = rereadable(partition) if isinstance(partition, Iterator) else partition
        if count_documents(documents):
            yield from _as_inferred(self._batches(documents, first_row, run))

    def select(self, frame: Any) -> Any:
        return frame

    def unseen(self) -> Self:
        return self

    def trained_on(self, corpus: object, run: Run) -> Self:
        return self

    def check_totals(self, totals: Floats, run: Run) -> None:
        """It knows nothing of the training documents."""

    def require_one_phi(self) -> None:
        """Only its batches can tell."""

    def _batches(self, corpus: object, first_row: int, run: Run) -> Iterator[Batch]:
        chosen = {} if run.documents == "auto" else {"documents": run.documents}
        found = self.extract(self.model, corpus, **self.options, **chosen)
        topics = None
        for fit in found if isinstance(found, Iterable) else [found]:
            if not isinstance(fit, Fit):
                raise self._refusal(
                    f"must return a Fit or an iterable of them, but gave a {type(fit).__name__}."
                )
            if topics and fit.vocabulary != topics.terms.vocabulary:
                raise self._refusal(
                    "gave Fits with different vocabularies. All batches must share one."
                )
            batch = as_batch(fit, run, first_row)
            if not (topics and _are_equal(batch.topics.phi, topics.phi)):
                # A copy, since the function may reuse its array for another Φ.
                phi = batch.topics.phi.copy()
                terms = Terms(self.model, phi.shape[1], fit.vocabulary)
                topics = dataclasses.replace(batch.topics, terms=terms, phi=phi)
            yield from dataclasses.replace(batch, topics=topics).cut()
            first_row += batch.rows.n_documents

    def _refusal(self, fault: str) -> UnsupportedModelError:
        return UnsupportedModelError(
            f"the function registered for {type(self.model).__name__} {fault}"
        )


def _are_equal(first: Matrix, second: Matrix) -> bool:
    if isinstance(first, Csr) or isinstance(second, Csr):
        return first.shape == second.shape and not (Csr(first) - Csr(second)).count_nonzero()
    return np.array_equal(first, second, equal_nan=True)


def _as_inferred(batches: Iterable[Batch]) -> Iterator[Batch]:
    return (dataclasses.replace(batch, kind="inferred") for batch in batches)
