"""Find the source of a model, through a toolkit's adapter or a registered function."""

import dataclasses
import importlib
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeAlias, cast

import numpy as np

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._base.versions import version_of
from tmr2._corpus.forms import CountMatrix, count_documents, is_matrix, parse, rereadable
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Weighting
from tmr2._fit.batch import Batch, Topics
from tmr2._fit.description import Description, description_of
from tmr2._fit.fit import Fit, HasFit, as_batch, describe_fit, fit_in, is_of_memberships
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, from_arrays, from_fit
from tmr2._models.clusters import ClusterInference
from tmr2._models.r import R_ADAPTER, RModel
from tmr2._models.source import Source
from tmr2._models.weights import WeightingEvidence, WeightingPolicy
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.labels import named
from tmr2._tables.per_document import n_numbered

# This maps the name of a package, and of its module in tmr2.adapters, to its display name.
TOOLKITS = {
    "bertopic": "BERTopic",
    "fastopic": "FASTopic",
    "gensim": "gensim",
    "lda": "lda",
    "pyspark": "Spark ML",
    "sklearn": "scikit-learn",
    "tomotopy": "tomotopy",
    "topica": "topica",
    "turftopic": "Turftopic",
}


Extractor: TypeAlias = Callable[..., Fit | Iterable[Fit]]


def _source_of_fit(given: object) -> BuiltInSource:
    fit = cast(Fit, fit_in(given))
    if fit._counter is None:
        return from_fit(fit)
    package, kept = fit._counter
    return from_fit(fit, _adapter_in(package).terms_for(fit, kept))


_OF_FITS = Adapter(lambda _: _source_of_fit, lambda given: describe_fit(cast(Fit, fit_in(given))))
_OWN_ADAPTERS = {Fit: _OF_FITS, HasFit: _OF_FITS, RModel: R_ADAPTER}

_extractors: dict[type, Extractor] = {}


def register(cls: type, extract: Extractor) -> None:
    """Add support for another class of models to every function of tmr2.

    A registered function takes precedence over a built-in adapter.

    Parameters
    ----------
    cls : type
        The class of the models. Its subclasses are covered too.
    extract : callable
        ``extract(model, corpus)`` returns a `Fit` of the corpus. To let `score` stream, it may
        instead yield a `Fit` for each batch of documents. It also receives a call's
        ``model_options``, and any keywords that tmr2 does not use itself. If it has parameters
        named ``documents``, ``tfidf`` or ``labels``, it receives those arguments when the user
        passes them (``labels`` only from `diagnose`).

    Examples
    --------
    >>> import tmr2
    >>> import numpy as np
    >>> class Lookup:
    ...     phi = np.array([[0.9, 0.1], [0.1, 0.9]])
    >>> def extract(model, corpus):
    ...     theta = np.eye(2)[np.argmax(corpus, axis=1)]
    ...     return tmr2.Fit(corpus, theta, model.phi)
    >>> tmr2.register(Lookup, extract)
    >>> round(tmr2.score(Lookup(), np.array([[8, 2], [1, 9], [10, 0]])), 2)
    0.96
    """
    if not isinstance(cls, type) or not callable(extract):
        raise TypeError("register takes a class and a function extract(model, corpus, **options)")
    _extractors[cls] = extract


def registrations() -> dict[type, Extractor]:
    return dict(_extractors)


def resolve(model: object, options: Mapping[str, object]) -> Source:
    """Return the source of any model, with these options."""
    if extract := extractor_for(model):
        return Registered(model, extract, _without_idle_tfidf(options, extract))
    return adapt(model, options)


def adapt(model: object, options: Mapping[str, object]) -> BuiltInSource:
    """Return the source of a model that has a built-in adapter."""
    make_source = _adapter_of(model).make_source
    needed = _without_idle_tfidf(options, make_source)
    if unknown := [name for name in needed if not _takes(make_source, name)]:
        names = list(inspect.signature(make_source).parameters)[1:]
        raise TypeError(
            f"unexpected keyword {unknown[0]!r}; the options for a {type(model).__name__} are: "
            f"{', '.join(names) or 'none'}"
        )
    source = make_source(model, **needed)
    if options.get("tfidf") is not False:
        return source
    policy = dataclasses.replace(source.policy, takes_as_given=True)
    return dataclasses.replace(source, policy=policy)


def untrained_source(terms: Terms, tfidf: object) -> BuiltInSource:
    """Make a source that counts a corpus for a model that has terms but no topics yet."""
    topics = Topics(terms, np.full((1, terms.n_terms), 1 / terms.n_terms))
    return from_arrays(topics, policy=weighting_policy(tfidf, terms.n_terms))


def source_for_columns(model: object, corpus: object, tfidf: object) -> BuiltInSource:
    """Make a source for a model that has no terms yet, so that each column is a term."""
    if not (is_matrix(corpus) and isinstance(form := parse(corpus).form, CountMatrix)):
        raise InputError(
            f"this {type(model).__name__} is fitted to counts. Pass a matrix or a table of counts."
        )
    columns = named(form.table.columns)
    terms = Terms(model, form.table.values.shape[1], columns.texts if columns else None)
    return untrained_source(terms, tfidf)


def weighting_policy(
    tfidf: object, n_terms: int, evidence: WeightingEvidence | None = None
) -> WeightingPolicy:
    """Interpret the option ``tfidf``, which may be an object of another toolkit than the model."""
    if tfidf is None or tfidf is False:
        return WeightingPolicy(evidence=evidence, takes_as_given=tfidf is False)
    if isinstance(tfidf, Weighting):  # an adapter found it for a template
        return WeightingPolicy(tfidf, evidence)
    for _, adapter in adapters_for(tfidf):
        if weigh := adapter.weigher_for(tfidf, n_terms):
            return WeightingPolicy(Weighting.measured(weigh, n_terms), evidence)
    raise InputError(
        f"tfidf must be False, or the fitted weighting of the model's {n_terms:,} terms: gensim's "
        "TfidfModel or LogEntropyModel, scikit-learn's TfidfTransformer or TfidfVectorizer, or "
        "Spark's IDFModel."
    )


def accepted_options(model: object, options: Mapping[str, object]) -> dict[str, object]:
    """Select the options that this model accepts."""
    if not options:
        return {}
    function = extractor_for(model) or _adapter_of(model).make_source
    unknown = {
        name for name in _without_idle_tfidf(options, function) if not _takes(function, name)
    }
    return {name: value for name, value in options.items() if name not in unknown}


def names_keyword(model: object, keyword: str) -> bool:
    """Return whether the function registered for a model has a parameter with this name."""
    extract = extractor_for(model)
    return extract is not None and keyword in inspect.signature(extract).parameters


def describe(model: object, options: Mapping[str, object]) -> Description:
    """Describe a model's class and settings, and the options that it was read with."""
    if extractor_for(model):
        description = description_of(model, {})
    else:
        package, adapter, _ = _adapter_of(model)
        description = adapter.describe(model)
        if package in TOOLKITS:
            description["toolkit"] = f"{TOOLKITS[package]} {version_of(package)}".strip()
    # An array holds per-document data, so it is not a setting.
    settings = {name: value for name, value in options.items() if isinstance(value, str)}
    return {**description, "settings": description["settings"] | settings}


def is_numbered(model: object, corpus: object) -> bool:
    """Return whether the corpus, or else the Fit's documents, have pandas's default index."""
    if corpus is None and isinstance(fit := fit_in(model), Fit):
        return fit._is_numbered
    return n_numbered(corpus) > 0


def is_supervised(model: object) -> bool:
    """Return whether a model may have seen labels, as a registered one that takes them has."""
    adapters = (adapter for _, adapter in adapters_for(model))
    return names_keyword(model, "labels") or any(each.is_supervised(model) for each in adapters)


def volume_of(model: object, source: Source) -> float:
    """Return a number proportional to the size of a model's training corpus, or NaN if unknown."""
    volumes = (adapter.volume(model) for _, adapter in adapters_for(model))
    return float(source.n_stored or next(volumes, None) or math.nan)


def gives_only_theta(model: object, source: Source) -> bool:
    """Return whether a model's Φ is estimated from its Θ, as that of a clustering is."""
    if isinstance(fit := fit_in(model), Fit):
        return is_of_memberships(fit)
    return isinstance(source, BuiltInSource) and (
        isinstance(source.inference, ClusterInference) or source.notes.has("judged-by-theta")
    )


def centres_of(model: object) -> Floats | None:
    return None if extractor_for(model) else _adapter_of(model).adapter.centres(model)


def copy_of_lda(model: object) -> object | None:
    return _adapter_of(model).adapter.copy_of_lda(model)


def set_topics(lda: object, tokens: Floats, eta: float) -> None:
    _adapter_of(lda).adapter.set_topics(lda, tokens, eta)


def extractor_for(model: object) -> Extractor | None:
    return next((_extractors[cls] for cls in type(model).__mro__ if cls in _extractors), None)


def adapters_for(value: object) -> Iterator[tuple[str, Adapter]]:
    """Yield the adapters of the toolkits that an object inherits from, importing only those."""
    for cls in type(value).__mro__:
        package = cls.__module__.partition(".")[0]
        if package in TOOLKITS:
            yield package, _adapter_in(package)
        elif cls in _OWN_ADAPTERS:
            yield package, _OWN_ADAPTERS[cls]


def _adapter_in(package: str) -> Adapter:
    adapter: Adapter = importlib.import_module(f"tmr2.adapters.{package}")._ADAPTER
    return adapter


class _Match(NamedTuple):
    package: str
    adapter: Adapter
    make_source: SourceMaker


def _adapter_of(model: object) -> _Match:
    for package, adapter in adapters_for(model):
        if make_source := adapter.maker_for(model):
            return _Match(package, adapter, make_source)
    raise UnsupportedModelError(
        f"tmr2 does not recognise {type(model).__name__} as a topic model. Pass its arrays as "
        "tmr2.Fit(counts, theta, phi), pass its clusters or topic shares as "
        "tmr2.Fit.from_clusters(counts, labels), or add the class with tmr2.register."
    )


def _takes(function: Callable[..., object], keyword: str) -> bool:
    """Return whether a function accepts this keyword after its first argument, the model."""
    parameters = list(inspect.signature(function).parameters.values())
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return takes_any or any(parameter.name == keyword for parameter in parameters[1:])


def _without_idle_tfidf(
    options: Mapping[str, object], function: Callable[..., object]
) -> Mapping[str, object]:
    """Drop ``tfidf=False`` from the options if this function has no such keyword.

    That option is valid for every model, because it only says that there is no weighting to undo.
    """
    tfidf = options.get("tfidf", True)
    if (tfidf is not None and tfidf is not False) or _takes(function, "tfidf"):
        return options
    return {name: value for name, value in options.items() if name != "tfidf"}


@dataclasses.dataclass(frozen=True)
class Registered:
    """The `Source` of a registered class. It passes the corpus to the user's function unchanged."""

    model: object
    extract: Extractor
    options: Mapping[str, object]

    n_stored = None
    option = None

    def own(self, run: Run) -> Iterator[Batch]:
        return self._batches(None, 0, run)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        batches = self._batches(corpus, 0, run)
        return batches if run.documents == "training" else _as_inferred(batches)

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
        """Do nothing, because nothing is known about the training documents."""

    def require_one_phi(self) -> None:
        """Do nothing, because only the batches can show whether Φ varies."""

    def _batches(self, corpus: object, first_row: int, run: Run) -> Iterator[Batch]:
        options = dict(self.options)
        if run.documents != "auto" and _takes(self.extract, "documents"):
            options.setdefault("documents", run.documents)
        fits = self.extract(self.model, corpus, **options)
        topics = None
        for fit in fits if isinstance(fits, Iterable) else [fits]:
            if not isinstance(fit, Fit):
                raise self._refusal(
                    "must return a Fit or an iterable of Fits, but returned a "
                    f"{type(fit).__name__}."
                )
            if topics and fit.vocabulary != topics.terms.vocabulary:
                raise self._refusal(
                    "returned Fits with different vocabularies. All batches must share one "
                    "vocabulary."
                )
            batch = as_batch(fit, run, first_row)
            if not (topics and _are_equal(batch.topics.phi, topics.phi)):
                # Copy Φ, because the function may reuse its array for the next batch.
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
