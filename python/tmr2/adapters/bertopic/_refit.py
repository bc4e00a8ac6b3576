"""Refit a BERTopic from given embeddings, without its embedder or representation model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from sklearn.base import ClassifierMixin

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import raw_texts
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    construction_of,
    own_constructor,
    require_corpus,
    training_function,
)
from tmr2._models.embeddings import as_array
from tmr2._models.estimators import (
    arguments_from,
    seed_of_estimators,
    settings_of_parts,
    unfitted_copy,
)
from tmr2._models.steps import NO_STEPS, FittedStep, FittedSteps, Steps, fit_around, fit_reducer

_PARTS = "umap_model", "hdbscan_model", "vectorizer_model", "ctfidf_model"
_OWN_SETTINGS = "language", "nr_topics", "top_n_words", "calculate_probabilities"
# BERTopic uses these only to make its default parts.
_OTHER_NAMES = {"min_topic_size": "min_cluster_size", "n_gram_range": "ngram_range"}


def candidate_for(
    model: Any, corpus: object, options: Mapping[str, object], run: Run
) -> Candidate | None:
    if not isinstance(model, BERTopic):
        return None
    is_fitted = model.topics_ is not None
    if options.get("embeddings") is None:
        if is_fitted and options.get("theta", "onehot") == "onehot":
            return None  # it is then evaluated with its labels kept
        raise InputError("tmr2 can fit a BERTopic only from given embeddings. Pass embeddings=.")
    require_corpus(model, corpus)
    own = {name: getattr(model, name) for name in _OWN_SETTINGS}
    copies = (f"{name}=copy.deepcopy(model.{name})" for name in _PARTS)
    fit = "refit.fit(list(documents), embeddings)"
    lines = "import copy", construction_of(model, own, *copies), fit
    remedy = training_function(*lines, takes=["embeddings"])
    if reason := _what_is_lost(model):
        error = cannot_refit(model, reason, remedy)
        keep = " Without embeddings=, it is evaluated as a clustering, with its labels kept."
        raise type(error)(f"{error}{keep * is_fitted}")

    parts = {name: unfitted_copy(getattr(model, name), {}, 0) for name in _PARTS}
    settings = own | settings_of_parts(parts)
    n_clusters = "hdbscan_model__n_clusters"
    return Candidate(
        partial(_fit, type(model), parts),
        settings,
        corpus,
        raw_texts(corpus, "a BERTopic"),
        size=n_clusters if settings.get(n_clusters) else "nr_topics",
        is_fitted=is_fitted,
        takes=["embeddings"],
        seed=seed_of_estimators(model.umap_model, model.hdbscan_model),
        is_size_a_limit=not settings.get(n_clusters) or model.nr_topics is not None,
        remedy=remedy,
        vectorizer=parts["vectorizer_model"],
        fit_to_score=partial(_fit, type(model), parts, has_examples=False),
        steps=Steps(_PARTS[:2], partial(_fit_step, parts), "embeddings"),
        other_names=_OTHER_NAMES,
    )


def _fit(
    cls: type,
    parts: Mapping[str, object],
    settings: Mapping[str, object],
    texts: list[str],
    seed: int,
    embeddings: object,
    fitted_steps: FittedSteps = NO_STEPS,
    has_examples: bool = True,
) -> object:
    model = cls(**arguments_from(parts, settings, seed))
    if not has_examples:
        # Choosing each topic's representative documents takes most of the time after UMAP. If a
        # release renames this private method, the fit is merely slower.
        model._save_representative_docs = lambda documents: None
    fit_around(model, fitted_steps, lambda: model.fit(texts, as_array(embeddings)))
    return model


def _fit_step(
    parts: Mapping[str, object],
    name: str,
    settings: Mapping[str, object],
    inputs: Any,
    seed: int,
    uses_model: bool,
) -> FittedStep:
    if name == "umap_model":
        return fit_reducer(parts, name, settings, inputs, seed, uses_model, _reduced)
    clusterer: Any = arguments_from(parts, settings, seed)[name]
    clusterer.fit(np.nan_to_num(inputs))  # as BERTopic does
    return FittedStep(clusterer, None)


def _reduced(reducer: object, embeddings: object) -> object:
    """Let BERTopic run the reducer, because only some releases call ``fit_transform``.

    If a release renames this private method, each fit runs the step itself.
    """
    model = BERTopic(umap_model=reducer, hdbscan_model=BaseCluster())
    return model._reduce_dimensionality(embeddings)


def is_supervised(model: Any) -> bool:
    """Return whether labels guided the reduction, or trained a classifier."""
    return isinstance(model.hdbscan_model, ClassifierMixin) or getattr(
        model.umap_model, "_supervised", False
    )


def _what_is_lost(model: Any) -> str | None:
    if reason := own_constructor(model, "bertopic"):
        return reason
    if model.seed_topic_list or model.zeroshot_topic_list:
        return "has guided or zero-shot topics, which need its embedder"
    if isinstance(model.hdbscan_model, BaseCluster):
        return "has no clusterer, as after saving with safetensors"
    return "was fitted to labels" if is_supervised(model) else None
