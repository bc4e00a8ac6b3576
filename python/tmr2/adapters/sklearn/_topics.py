"""Copy a LatentDirichletAllocation, or a pipeline that has one, and replace its topics."""

import copy

import numpy as np
from scipy import special
from sklearn.decomposition import LatentDirichletAllocation

from tmr2._tables.arrays import Floats
from tmr2.adapters.sklearn._pipeline import take_apart
from tmr2.adapters.sklearn._refit import up_to_model


def copy_of_lda(estimator: object) -> object | None:
    """Copy the steps up to the model. Later steps were fitted to the old topics."""
    is_lda = isinstance(take_apart(estimator).model, LatentDirichletAllocation)
    return copy.deepcopy(up_to_model(estimator)) if is_lda else None


def set_topics(estimator: object, tokens: Floats, eta: float) -> None:
    model, components = take_apart(estimator).model, tokens + eta
    model.n_components, model.topic_word_prior, model.topic_word_prior_ = len(tokens), eta, eta
    expected = special.digamma(components) - special.digamma(components.sum(axis=1))[:, None]
    dtype = model.components_.dtype
    model.components_ = components.astype(dtype)
    model.exp_dirichlet_component_ = np.exp(expected).astype(dtype)
