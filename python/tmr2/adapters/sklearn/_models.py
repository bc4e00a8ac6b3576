"""Θ and Φ of scikit-learn's LDA and NMF, on raw counts whatever they were fitted to."""

import copy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from tmr2._base.arguments import one_of
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, as_matrix
from tmr2._data.chunk import Chunk
from tmr2._data.description import Description, attributes, described
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics
from tmr2._data.weighting import NOT_LINEAR, Weighting
from tmr2._models.arrays import as_topics, from_arrays
from tmr2._models.composed import Composed
from tmr2._models.mean_field import MeanField
from tmr2._models.parts import Transform
from tmr2._models.registry import Adapter
from tmr2._models.subclasses import own_method, warn_of
from tmr2._models.vectorizers import settings_of
from tmr2.adapters.sklearn._pipeline import SIGNED_MODELS, TOPIC_MODELS, WRAPPERS, Parts, take_apart
from tmr2.adapters.sklearn._terms import terms_of
from tmr2.adapters.sklearn._traces import trace_of, was_given_fractions

_SETTINGS = (
    *("doc_topic_prior_", "topic_word_prior_", "learning_method"),
    *("beta_loss", "solver", "init", "alpha_W", "alpha_H"),
    *("n_iter_", "random_state"),
)


def adapter_for(model: object) -> Adapter | None:
    return _source if isinstance(model, TOPIC_MODELS + SIGNED_MODELS + WRAPPERS) else None


def describe(estimator: object) -> Description:
    parts = take_apart(estimator)
    settings = attributes(parts.model, *_SETTINGS)
    if steps := [step for step in (parts.vectorizer, *parts.weighting) if step is not None]:
        # A TfidfVectorizer's weighting is a step that tmr2 made.
        own = steps[:1] + steps[2:] if hasattr(parts.vectorizer, "use_idf") else steps
        settings["input"] = ", ".join(type(step).__name__ for step in own)
    return described(parts.model, settings | settings_of(parts.vectorizer))


def _source(estimator: object, *, inference: str = "rust") -> Composed:
    parts = take_apart(estimator)
    model, notes = parts.model, Notes()
    own = [own_method(step, "sklearn", "transform") for step in (*parts.weighting, model)]
    for method in filter(None, own):
        warn_of(method, notes)
    weighting = _weighting(parts)
    if weighting and not weighting.is_linear:
        notes.add(NOT_LINEAR)

    uses_rust = one_of("inference", inference, ("rust", "toolkit")) == "rust" and not own[-1]
    transform: Transform = partial(_rescaled, model, row_sums(model.components_))
    alpha = None
    if isinstance(model, LatentDirichletAllocation):
        alpha = model.doc_topic_prior_ or None
        transform = _mean_field(model) if uses_rust else partial(_rescaled, model, 1.0)
        if weighting is None and was_given_fractions(model):
            notes.warn(
                "The model was fitted to fractions, such as TF-IDF. So its topics do not describe "
                "counts, and R² is too low. Pass the whole pipeline, so that tmr2 can undo them."
            )
    phi = normalize_rows(model.components_)
    topics = as_topics(model, phi, alpha, lambda *_: terms_of(parts, weighting))
    trace = trace_of(model, partial(_toolkit_weights, model))
    return from_arrays(topics, transform, trace=trace, notes=notes)


def _weighting(parts: Parts) -> Weighting | None:
    if not (parts.weighting or parts.is_binary):
        return None
    weights = np.ones(parts.model.components_.shape[1])
    for step in parts.weighting:
        weights *= step.idf_ if getattr(step, "use_idf", False) else 1
    is_sublinear = any(getattr(step, "sublinear_tf", False) for step in parts.weighting)
    is_linear = not (parts.is_binary or is_sublinear)
    return Weighting(weights, partial(_features, parts), is_linear=is_linear)


def _features(parts: Parts, counts: Csr) -> Csr:
    features = counts.sign() if parts.is_binary else counts
    for step in parts.weighting:
        features = _private_copy(step).transform(features)
    return sparse.csr_array(features)


def _rescaled(model: Any, topic_mass: Floats | float, chunk: Chunk, run: Run) -> Floats:
    return weigh_topics(as_matrix(_toolkit_weights(model, chunk, run), "theta"), topic_mass)


def _mean_field(model: Any) -> MeanField:
    weights = model.exp_dirichlet_component_
    stopping = model.max_doc_update_iter, model.mean_change_tol, float(np.finfo(weights.dtype).eps)
    return MeanField(weights, model.doc_topic_prior_, *stopping)


def _toolkit_weights(model: Any, chunk: Chunk, run: Run) -> Floats:
    return np.asarray(_private_copy(model).transform(chunk.counts.astype(model.components_.dtype)))


def _private_copy(step: Any) -> Any:
    """A shallow copy that takes bare matrices, leaves them alone and draws on no shared state."""
    twin = copy.copy(step)
    vars(twin).pop("feature_names_in_", None)
    if hasattr(twin, "copy"):
        twin.copy = True
    if not isinstance(getattr(twin, "random_state", 0), int):
        twin.random_state = 0
    twin._sklearn_output_config = {"transform": "default"}
    return twin
