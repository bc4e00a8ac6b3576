"""A copy of an LdaModel with other topics."""

import copy
from typing import Any, cast

import numpy as np
from gensim import models

from tmr2._tables.arrays import Floats


def copy_of_lda(model: Any) -> object | None:
    if not isinstance(model, models.LdaModel) or isinstance(model, models.AuthorTopicModel):
        return None
    twin = copy.copy(model)
    twin.callbacks = None  # which belong to the training that is over, and may hold its documents
    twin = copy.deepcopy(twin)
    for fields in vars(twin), vars(twin.state):
        # `save` lists here the parts that it put into other files, which `load` would look for.
        for name in ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads"):
            fields.pop(name, None)
    return cast(object, twin)


def set_topics(model: Any, tokens: Floats, eta: float) -> None:
    model.num_topics = len(tokens)
    # A value for each former topic would mean nothing for the new ones.
    model.alpha = np.full(len(tokens), model.alpha.mean(), model.dtype)
    model.eta = model.state.eta = np.full(model.num_terms, eta, model.dtype)
    model.state.sstats = tokens.astype(model.dtype)
    model.sync_state()
