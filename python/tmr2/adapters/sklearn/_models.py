"""Θ and Φ of scikit-learn's LDA and NMF, on raw counts whatever they were fitted to."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from tmr2._base.arguments import one_of
from tmr2._base.errors import UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.subclasses import own_method, require_unweighted
from tmr2._corpus.vectorizers import is_vectorizer
from tmr2._corpus.weighting import Weighting
from tmr2._fit.description import (
    Description,
    attributes,
    changed_settings,
    description_of,
    vectorizer_settings,
)
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, as_topics, from_arrays
from tmr2._models.clusters import BY_THETA
from tmr2._models.inference import MeanField, Transform
from tmr2._models.registry import extractor_for, weighting_policy
from tmr2._models.weights import WeightingPolicy
from tmr2._tables.arrays import Csr, Floats, as_matrix
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics
from tmr2.adapters.sklearn._by_theta import source_by_theta
from tmr2.adapters.sklearn._leakage import evidence_of, leak_check_of, rare_terms_of, volume_of
from tmr2.adapters.sklearn._pipeline import (
    SIGNED_MODELS,
    TOPIC_MODELS,
    PipelineParts,
    features_of,
    is_wrapper,
    private_copy,
    take_apart,
    weighting_in,
)
from tmr2.adapters.sklearn._refit import candidate_for
from tmr2.adapters.sklearn._terms import PipelineTerms, terms_of
from tmr2.adapters.sklearn._topics import copy_of_lda, set_topics

_SETTINGS = (
    *("doc_topic_prior_", "topic_word_prior_", "learning_method"),
    *("beta_loss", "solver", "init", "alpha_W", "alpha_H"),
    *("max_iter", "random_state"),
)
# As ``tfidf``, this declares that there was no weighting. Unlike False, it still requires integer
# counts.
UNWEIGHTED = object()


def options_in_search(estimator: object) -> dict[str, object]:
    """Return the options of a scorer, whose search has trained the model on counts like these."""
    return (
        {"tfidf": UNWEIGHTED}
        if maker_for(estimator) is _bare and not extractor_for(estimator)
        else {}
    )


def maker_for(model: object) -> SourceMaker | None:
    if not (isinstance(model, TOPIC_MODELS + SIGNED_MODELS) or is_wrapper(model)):
        return None
    return _bare if take_apart(model).is_bare else _pipeline


def weigher_for(step: Any, n_terms: int) -> Callable[[Csr], Csr] | None:
    """Return a function that weights counts like this fitted step, for the option ``tfidf``."""
    if isinstance(step, CountVectorizer) and len(getattr(step, "vocabulary_", ())) == n_terms:
        return partial(_weighted, weighting_in(step), step.binary)
    if isinstance(step, TfidfTransformer) and getattr(step, "n_features_in_", 0) == n_terms:
        return partial(_weighted, [step], False)
    return None


def describe(estimator: object) -> Description:
    parts = take_apart(estimator)
    settings = attributes(parts.model, *_SETTINGS) | changed_settings(parts.model)
    if steps := [step for step in (parts.vectorizer, *parts.weighting) if step is not None]:
        # A TfidfVectorizer's weighting step was added by tmr2, so it is not listed.
        own = steps[:1] + steps[2:] if hasattr(parts.vectorizer, "use_idf") else steps
        settings["input"] = ", ".join(type(step).__name__ for step in own)
        for step in own:
            settings |= (
                vectorizer_settings(step) if step is parts.vectorizer else changed_settings(step)
            )
    return description_of(parts.model, settings | ({} if _policy_of(parts) else BY_THETA))


def _bare(estimator: object, *, inference: str = "rust", tfidf: object = None) -> BuiltInSource:
    parts = take_apart(estimator)
    n_terms = parts.model.components_.shape[1]
    evidence = evidence_of(parts.model, partial(_toolkit_weights, parts.model))
    if tfidf is UNWEIGHTED:
        return _source(parts, inference, WeightingPolicy())
    if is_vectorizer(tfidf) and len(getattr(tfidf, "vocabulary_", ())) == n_terms:
        parts = dataclasses.replace(parts, vectorizer=tfidf)
        if not (isinstance(tfidf, TfidfVectorizer) or parts.is_binary):
            evidence = dataclasses.replace(evidence, training_check=None)
            return _source(parts, inference, WeightingPolicy(evidence=evidence))
    return _source(parts, inference, weighting_policy(tfidf, n_terms, evidence))


def _pipeline(estimator: object, *, inference: str = "rust") -> BuiltInSource:
    parts = take_apart(estimator)
    policy = _policy_of(parts)
    return _source(parts, inference, policy) if policy else source_by_theta(parts)


def _policy_of(parts: PipelineParts) -> WeightingPolicy | None:
    """Measure a pipeline's weighting. Return None if the model has no Φ on the scale of counts."""
    if parts.other_steps or not isinstance(parts.model, TOPIC_MODELS):
        return None
    if not (parts.weighting or parts.is_binary):
        return WeightingPolicy()
    weigh = partial(_weighted, parts.weighting, parts.is_binary)
    try:
        return WeightingPolicy(Weighting.measured(weigh, parts.model.components_.shape[1]))
    except UnsupportedModelError:
        if parts.vectorizer is None:
            raise
        return None


def _source(parts: PipelineParts, inference: str, policy: WeightingPolicy) -> BuiltInSource:
    model, notes = parts.model, Notes()
    if (is_subclassed := own_method(model, "sklearn", "transform")) and not policy.takes_as_given:
        probe = np.arange(model.components_.shape[1])[None, :] % 3 + 1.0
        is_same = partial(_has_values, probe)
        require_unweighted(private_copy(model), "sklearn", "transform", Csr(probe), is_same, notes)

    uses_rust = one_of("inference", inference, ("rust", "toolkit")) == "rust" and not is_subclassed
    transform: Transform = partial(_rescaled, model, row_sums(model.components_))
    alpha = None
    if isinstance(model, LatentDirichletAllocation):
        alpha = model.doc_topic_prior_ or None
        transform = _mean_field(model) if uses_rust else partial(_rescaled, model, 1.0)
    topics = as_topics(model, normalize_rows(model.components_), alpha, lambda *_: terms_of(parts))
    return from_arrays(
        topics,
        transform,
        leak_check=leak_check_of(model, partial(_toolkit_weights, model)),
        notes=notes,
        rare_terms=partial(rare_terms_of, parts),
        policy=policy,
    )


def _has_values(expected: Floats, given: Any) -> bool:
    return np.array_equal(Csr(given).toarray(), expected)


def _weighted(steps: list[Any], is_binary: bool, counts: Csr) -> Csr:
    return sparse.csr_array(features_of(steps, is_binary, counts))


def _rescaled(model: Any, topic_mass: Floats | float, chunk: Chunk, run: Run) -> Floats:
    return weigh_topics(as_matrix(_toolkit_weights(model, chunk, run), "theta"), topic_mass)


def _mean_field(model: Any) -> MeanField:
    weights = model.exp_dirichlet_component_
    stopping = model.max_doc_update_iter, model.mean_change_tol, float(np.finfo(weights.dtype).eps)
    return MeanField(weights, model.doc_topic_prior_, *stopping)


def _toolkit_weights(model: Any, chunk: Chunk, run: Run) -> Floats:
    if not model.components_.any():  # too much regularisation; `transform` would raise
        return np.zeros((len(chunk), len(model.components_)))
    return np.asarray(private_copy(model).transform(chunk.counts.astype(model.components_.dtype)))


ADAPTER = Adapter(
    maker_for,
    describe,
    weigher_for,
    candidate_for,
    volume=volume_of,
    terms_for=PipelineTerms.of_counter,
    copy_of_lda=copy_of_lda,
    set_topics=set_topics,
)
