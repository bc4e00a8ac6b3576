"""Copy an LdaModel, and replace its topics."""

import copy
from typing import Any, cast

import numpy as np
from gensim import models

from tmr2._tables.arrays import Floats


def copy_of_lda(model: Any) -> object | None:
    if not isinstance(model, models.LdaModel) or isinstance(model, models.AuthorTopicModel):
        return None
    twin = copy.copy(model)
    twin.callbacks = None  # they belong to the finished training, and may hold its documents
    twin = copy.deepcopy(twin)
    for fields in vars(twin), vars(twin.state):
        # `save` lists its side files in these fields, and `load` would look for those files.
        for name in ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads"):
            fields.pop(name, None)
    return cast(object, twin)


def set_topics(model: Any, tokens: Floats, eta: float) -> None:
    model.num_topics = len(tokens)
    # Per-topic values of α would not apply to the new topics.
    model.alpha = np.full(len(tokens), model.alpha.mean(), model.dtype)
    model.eta = model.state.eta = np.full(model.num_terms, eta, model.dtype)
    model.state.sstats = tokens.astype(model.dtype)
    model.sync_state()
