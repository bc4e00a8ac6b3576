"""Refit a scikit-learn model, or a pipeline up to its topic model or clusterer."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.pipeline import Pipeline

from tmr2._base.errors import InputError, refusal
from tmr2._base.run import Run
from tmr2._corpus.forms import is_matrix, only_column
from tmr2._corpus.terms import Terms
from tmr2._corpus.vectorizers import is_vectorizer, texts_for
from tmr2._models.candidate import Candidate, cannot_refit, require_corpus, training_function
from tmr2._models.estimators import (
    names_of_seeds,
    seed_of_estimators,
    settings_of_estimator,
    unfitted_copy,
)
from tmr2._models.registry import accepted_options, adapt, source_for_columns
from tmr2._models.steps import NO_STEPS, FittedStep, FittedSteps, Steps
from tmr2._tables.foreign import is_dataframe
from tmr2._tables.labels import Labels
from tmr2.adapters.sklearn._pipeline import (
    TOPIC_MODELS,
    TextColumn,
    is_fitted,
    is_search,
    is_wrapper,
    only_branch,
    outline_of,
    steps_of,
)


def candidate_for(
    given: Any, corpus: Any, options: Mapping[str, object], run: Run
) -> Candidate | None:
    if not (isinstance(given, TOPIC_MODELS) or is_wrapper(given)):
        return None
    estimator, tfidf = up_to_model(given), options.get("tfidf")
    parts = outline_of(estimator)
    require_corpus(given, corpus)
    takes_texts = is_vectorizer(tfidf) and not is_matrix(only_column(corpus, "corpus"))
    is_transformed = parts.is_bare and (takes_texts if is_vectorizer(tfidf) else bool(tfidf))
    model, remedy = parts.model, _remedy(given, estimator, is_transformed)
    if model not in (steps := list(steps_of(estimator, enters_frozen=False))):
        raise refusal(
            model,
            "is frozen, so it cannot be refitted. Pass the estimator without FrozenEstimator.",
        )
    if getattr(model, "init", None) == "custom":
        with_start = remedy.replace("documents)", "documents, W=..., H=...)")
        raise cannot_refit(model, "starts from a custom W and H that it does not keep", with_start)
    if isinstance(steps[0], TextColumn):
        estimator, corpus = _for_texts(estimator), steps[0].transform(corpus)
    elif parts.is_bare and takes_texts:
        estimator = Pipeline([("vectorizer", tfidf), ("model", estimator)])

    settings, blank = settings_of_estimator(estimator), unfitted_copy(estimator, {}, 0)
    size = "n_components" if isinstance(model, TOPIC_MODELS) else "n_clusters"
    candidate = Candidate(
        partial(_fit, blank, None),
        settings,
        corpus,
        corpus,
        next((name for name in reversed(settings) if name.endswith(size)), None),
        is_fitted(model),
        used_options=["tfidf"] * parts.is_bare,
        n_cores=effective_n_jobs(getattr(model, "n_jobs", None) or 1),
        seed=seed_of_estimators(model, estimator),
        remedy=remedy,
        steps=Steps(tuple(_step_names(blank))[:-1], partial(_fit_step, blank)),
    )
    if (parts := outline_of(blank)).text_steps:
        return candidate  # only its first step knows the form of the corpus
    if parts.vectorizer is not None:
        texts = texts_for(parts.vectorizer, corpus, "this pipeline")
        return dataclasses.replace(candidate, inputs=texts, vectorizer=parts.vectorizer)

    if candidate.is_fitted:
        source = adapt(given, accepted_options(given, options))
    elif is_matrix(corpus):
        source = source_for_columns(model, corpus, tfidf)
    else:
        return candidate
    counted = source.counted(corpus, run)
    if parts.is_bare:  # A pipeline weights its own counts.
        known = tfidf if is_vectorizer(tfidf) else counted.weighting or False
        candidate = dataclasses.replace(candidate, options={"tfidf": known})
    is_weighted = parts.is_bare and counted.weighting is not None
    if _is_as_trained(corpus, source.terms) and not is_weighted:
        return candidate
    inputs = counted.weighted.counts if is_weighted else counted.counts
    fit = partial(_fit, blank, source.terms.vocabulary)
    return dataclasses.replace(candidate, fit=fit, inputs=inputs)


def _remedy(given: Any, estimator: Any, is_transformed: bool) -> str:
    part = "model.best_estimator_" if is_search(given) else "model"
    if isinstance(estimator, Pipeline):
        part += f"[:{len(estimator)}]"
    seeds = ", ".join(f"{name}=seed" for name in names_of_seeds(estimator))
    return training_function(
        "import copy",
        f"refit = copy.deepcopy({part}).set_params({seeds})",
        f"refit.fit({'tfidf.transform(documents)' if is_transformed else 'documents'})",
    )


def _fit(
    blank: Any,
    terms: Labels | None,
    settings: Mapping[str, object],
    inputs: object,
    seed: int,
    fitted_steps: FittedSteps = NO_STEPS,
) -> object:
    fitted = unfitted_copy(blank, settings, seed)
    if fitted_steps:  # The next step may modify its input.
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


def up_to_model(estimator: Any) -> Any:
    """Drop the steps after the topic model. For a search, use its best estimator."""
    if is_search(estimator):
        if hasattr(estimator, "best_estimator_"):
            return up_to_model(estimator.best_estimator_)
        if not hasattr(estimator, "best_params_"):
            raise InputError(
                "this search has chosen no settings yet. Fit it, or pass its estimator."
            )
        return up_to_model(unfitted_copy(estimator.estimator, estimator.best_params_, 0))
    if not isinstance(estimator, Pipeline):
        return estimator
    steps = []
    for name, step in estimator.steps:
        steps.append((name, up_to_model(step)))
        if any(isinstance(each, TOPIC_MODELS) for each in steps_of(steps[-1][1])):
            break
    return Pipeline(steps)


def _for_texts(estimator: Any) -> Any:
    """Replace a leading ColumnTransformer by its one branch, whose settings keep their names."""
    if branch := only_branch(estimator):
        return Pipeline([branch[:2]])
    (name, first), *others = estimator.steps
    return Pipeline([(name, _for_texts(first)), *others])


def _is_as_trained(corpus: object, terms: Terms) -> bool:
    """Return whether scikit-learn can take the corpus as it is. Its rounding depends on type."""
    if is_dataframe(corpus):
        return tuple(map(str, corpus.columns)) == terms.texts
    return isinstance(corpus, np.ndarray) or sparse.issparse(corpus)
