"""Θ and Φ of scikit-learn's LDA and NMF, on raw counts whatever they were fitted to."""

import copy
import dataclasses
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation

from tmr2._base.arguments import one_of
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, as_matrix
from tmr2._data.chunk import Chunk
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics
from tmr2._models.arrays import as_topics, from_arrays
from tmr2._models.composed import Composed
from tmr2._models.mean_field import MeanField
from tmr2._models.parts import Transform
from tmr2._models.registry import Adapter
from tmr2.adapters.sklearn._pipeline import SIGNED_MODELS, TOPIC_MODELS, WRAPPERS, Parts, take_apart
from tmr2.adapters.sklearn._terms import terms_of
from tmr2.adapters.sklearn._traces import trace_of


def adapter_for(model: object) -> Adapter | None:
    return _source if isinstance(model, TOPIC_MODELS + SIGNED_MODELS + WRAPPERS) else None


def _source(estimator: object, *, inference: str = "rust") -> Composed:
    parts = take_apart(estimator)
    uses_rust = one_of("inference", inference, ("rust", "toolkit")) == "rust"
    model, components = parts.model, _on_the_scale_of_counts(parts)
    weigh: Transform = partial(_toolkit_weights, model)
    mass, alpha = row_sums(components), None
    if isinstance(model, LatentDirichletAllocation):
        mass = mass / row_sums(model.components_)  # its weights go with normalised components
        alpha = model.doc_topic_prior_ or None
        weigh = _mean_field(model) if uses_rust else weigh

    notes = Notes()
    if parts.is_binary or any(getattr(step, "sublinear_tf", False) for step in parts.weighting):
        notes.add(
            "The model was fitted to binary or logarithmic counts but is scored on raw counts, "
            "like every other, so it underpredicts repeated words."
        )
    topics = as_topics(model, normalize_rows(components), alpha, lambda *_: terms_of(parts))
    trace = trace_of(model, partial(_features, parts), partial(_toolkit_weights, model))
    return from_arrays(topics, partial(_theta, parts, weigh, mass), trace=trace, notes=notes)


def _on_the_scale_of_counts(parts: Parts) -> Floats:
    components: Floats = parts.model.components_
    for step in parts.weighting:
        if getattr(step, "use_idf", False):
            components = components / step.idf_
    return components


def _theta(parts: Parts, weigh: Transform, mass: Floats, chunk: Chunk, run: Run) -> Floats:
    return weigh_topics(as_matrix(weigh(_features(parts, chunk), run), "theta"), mass)


def _features(parts: Parts, chunk: Chunk) -> Chunk:
    """The model sees the counts weighted as they were in training."""
    features = chunk.counts.sign() if parts.is_binary else chunk.counts
    for step in parts.weighting:
        features = _private_copy(step).transform(features)
    return dataclasses.replace(chunk, counts=features)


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
