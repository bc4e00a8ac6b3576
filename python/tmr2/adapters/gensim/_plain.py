"""Θ and Φ of the gensim models that need nothing of a document but its words."""

import copy
from functools import partial
from typing import Any

import numpy as np
from gensim.models import hdpmodel

from tmr2._base.arguments import one_of
from tmr2._base.errors import refusal
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.chunk import Chunk
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics
from tmr2._models.arrays import as_topics, from_arrays
from tmr2._models.composed import Composed
from tmr2._models.mean_field import MeanField
from tmr2._models.traces import TermTotals
from tmr2.adapters.gensim._terms import GensimTerms, bags_of

UNTRAINED = "is not trained. Train it on a corpus first."


def lda(model: Any, *, inference: str = "rust") -> Composed:
    require_trained(model)
    return lda_in_training(model, inference)


def lda_in_training(model: Any, inference: str = "rust") -> Composed:
    """An LdaModel that may not have had its first update yet."""
    topics = as_topics(model, model.get_topics(), model.alpha, GensimTerms)
    trace = TermTotals(row_sums(model.state.sstats.T), model.chunksize)
    if _uses_toolkit(inference):
        return from_arrays(topics, partial(_lda_theta, model), trace=trace)
    stopping = model.iterations, model.gamma_threshold, float(np.finfo(model.dtype).eps)
    return from_arrays(topics, MeanField(model.expElogbeta, model.alpha, *stopping), trace=trace)


def ensemble(model: Any, *, inference: str = "rust") -> Composed:
    if getattr(model, "classic_model_representation", None) is None:
        raise refusal(
            model,
            "has no stable topic. Train it on a corpus with more models, or call "
            "recluster(eps=...) with a larger eps.",
        )
    return lda_in_training(model.classic_model_representation, inference)


def hdp(model: Any, *, inference: str = "rust") -> Composed:
    if model.lda_beta is None:
        raise refusal(model, UNTRAINED)
    topics = as_topics(model, model.get_topics(), model.lda_alpha, GensimTerms)
    if _uses_toolkit(inference):
        return from_arrays(topics, lambda chunk, _: normalize_rows(model.inference(bags_of(chunk))))
    stopping = 100, hdpmodel.meanchangethresh, 1e-100
    return from_arrays(topics, MeanField(model.lda_beta, model.lda_alpha, *stopping))


def nmf(model: Any) -> Composed:
    if model._W is None:
        raise refusal(model, UNTRAINED)
    factor = model.get_topics(normalize=False)
    topics = as_topics(model, normalize_rows(factor), terms=GensimTerms)
    return from_arrays(topics, partial(_nmf_theta, model, row_sums(factor)))


def require_trained(model: Any) -> None:
    if model.state is None or model.expElogbeta is None:
        raise refusal(
            model,
            "was loaded without its state. Put the .state and .npy files that save() wrote "
            "beside the model's file, and load it again.",
        )
    if model.num_updates == 0:
        raise refusal(model, UNTRAINED)


def _uses_toolkit(inference: str) -> bool:
    return one_of("inference", inference, ("rust", "toolkit")) == "toolkit"


def _lda_theta(model: Any, chunk: Chunk, run: Run) -> Floats:
    return normalize_rows(_with_own_random_state(model).inference(bags_of(chunk))[0])


def _nmf_theta(model: Any, topic_mass: Floats, chunk: Chunk, run: Run) -> Floats:
    twin = _with_own_random_state(model)
    weights = np.zeros((len(chunk), twin.num_topics))
    # One at a time, because a whole corpus ignores `normalize`.
    for row, bag in enumerate(bags_of(chunk)):
        twin.random_state.seed(0)  # so that no document depends on those before it
        for topic, weight in twin.get_document_topics(bag, 0, normalize=False) if bag else ():
            weights[row, topic] = weight
    return weigh_topics(weights, topic_mass)


def _with_own_random_state(model: Any) -> Any:
    """A shallow copy, since inference draws from a state that may even be NumPy's global one."""
    twin = copy.copy(model)
    twin.random_state = np.random.RandomState(0)
    return twin
