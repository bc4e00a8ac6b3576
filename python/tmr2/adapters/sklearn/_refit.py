"""A new fit of a scikit-learn model, or of a pipeline up to its topic model."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import is_matrix
from tmr2._corpus.terms import Terms
from tmr2._corpus.vectorizers import texts_for
from tmr2._models.candidate import Candidate, call_of, cannot_refit, require_corpus
from tmr2._models.estimators import settings_of_estimator, unfitted_copy
from tmr2._models.registry import accepted_options, adapt, source_for_columns
from tmr2._models.steps import NO_STEPS, FittedStep, FittedSteps, Steps
from tmr2._tables.foreign import is_dataframe
from tmr2._tables.labels import Labels
from tmr2.adapters.sklearn._pipeline import TOPIC_MODELS, is_search, steps_of


def candidate_for(
    given: Any, corpus: Any, options: Mapping[str, object], run: Run
) -> Candidate | None:
    estimator = _up_to_model(given)
    if not isinstance(model := _last_step(estimator), TOPIC_MODELS):
        return None
    require_corpus(given, corpus)
    settings, is_fitted = settings_of_estimator(estimator), hasattr(model, "components_")
    if reason := _what_is_lost(model):
        call = call_of(type(model).__name__, settings_of_estimator(model), "random_state=seed")
        raise cannot_refit(model, reason, f"model = {call}\n...  # fit it as before\nreturn model")
    size = next(name for name in reversed(settings) if name.endswith("n_components"))
    blank, steps = unfitted_copy(estimator, {}, 0), list(steps_of(estimator))
    n_cores = effective_n_jobs(getattr(model, "n_jobs", None) or 1)
    candidate = Candidate(
        partial(_fit, blank, None),
        settings,
        corpus,
        corpus,
        size,
        is_fitted,
        n_cores=n_cores,
        steps=Steps(tuple(_step_names(blank))[:-1], partial(_fit_step, blank)),
    )
    if isinstance(steps[0], CountVectorizer):
        texts = texts_for(steps[0], corpus, "this pipeline")
        return dataclasses.replace(candidate, inputs=texts, vectorizer=next(steps_of(blank)))
    if any(isinstance(step, CountVectorizer) for step in steps):
        return candidate  # only its first step knows the form of the corpus

    if is_fitted:
        source = adapt(given, accepted_options(given, options))
    elif is_matrix(corpus):
        source = source_for_columns(model, corpus, options.get("tfidf"))
    else:
        return candidate
    counted, is_bare = source.counted(corpus, run), len(steps) == 1
    if is_bare:  # A pipeline weights its own counts.
        candidate = dataclasses.replace(candidate, options={"tfidf": counted.weighting or False})
        counted = counted.weighted
    if _is_as_trained(corpus, source.terms) and not candidate.options.get("tfidf"):
        return candidate
    fit = partial(_fit, blank, source.terms.vocabulary)
    return dataclasses.replace(candidate, fit=fit, inputs=counted.counts)


def _fit(
    blank: Any,
    terms: Labels | None,
    settings: Mapping[str, object],
    inputs: object,
    seed: int,
    fitted_steps: FittedSteps = NO_STEPS,
) -> object:
    fitted = unfitted_copy(blank, settings, seed)
    if fitted_steps:  # The next step may write into its input.
        inputs = copy.deepcopy([*fitted_steps.values()][-1].output)
    fitted.set_params(**dict.fromkeys(fitted_steps, "passthrough")).fit(inputs)
    fitted.set_params(**{name: step.estimator for name, step in fitted_steps.items()})
    if terms:  # as if it had been fitted to a table
        next(steps_of(fitted)).feature_names_in_ = np.array(terms, object)
    return fitted


def _step_names(estimator: object, prefix: str = "") -> Iterator[str]:
    """Name the steps of a pipeline as its parameters do, also within inner pipelines."""
    for name, step in estimator.steps if isinstance(estimator, Pipeline) else ():
        if isinstance(step, Pipeline):
            yield from _step_names(step, f"{prefix}{name}__")
        else:
            yield prefix + name


def _fit_step(
    blank: Any, name: str, settings: Mapping[str, object], inputs: Any, seed: int, _: bool
) -> FittedStep:
    alone = Pipeline([("step", unfitted_copy(blank, settings, seed).get_params()[name])])
    output = alone.fit_transform(inputs)
    return FittedStep(alone.steps[0][1], output)


def _up_to_model(estimator: Any) -> Any:
    """The estimator without the steps after its topic model. Of a search, it is the best one."""
    if is_search(estimator):
        if hasattr(estimator, "best_estimator_"):
            return _up_to_model(estimator.best_estimator_)
        if not hasattr(estimator, "best_params_"):
            raise InputError(
                "this search has chosen no settings yet. Fit it, or pass its estimator."
            )
        best = clone(estimator.best_params_, safe=False)
        return _up_to_model(clone(estimator.estimator).set_params(**best))
    if not isinstance(estimator, Pipeline):
        return estimator
    steps = []
    for name, step in estimator.steps:
        steps.append((name, _up_to_model(step)))
        if isinstance(_last_step(steps[-1][1]), TOPIC_MODELS):
            break
    return Pipeline(steps)


def _last_step(estimator: object) -> Any:
    return [None, *steps_of(estimator)][-1]


def _what_is_lost(model: Any) -> str | None:
    if getattr(model, "init", None) == "custom":
        return "starts from a W and an H that it does not keep"
    n_passes = getattr(model, "n_iter_", 0)
    is_batch = getattr(model, "learning_method", None) == "batch"
    has_more_steps = is_batch and getattr(model, "n_batch_iter_", 0) > n_passes + 2
    if hasattr(model, "components_") and (not n_passes or has_more_steps):
        return "was trained by partial_fit, and does not keep its batches"
    return None


def _is_as_trained(corpus: object, terms: Terms) -> bool:
    """Whether scikit-learn can take the corpus itself, on whose type its rounding depends."""
    if is_dataframe(corpus):
        return tuple(map(str, corpus.columns)) == terms.texts
    return isinstance(corpus, np.ndarray) or sparse.issparse(corpus)
