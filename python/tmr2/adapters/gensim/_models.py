"""The adapter for each gensim model."""

from numbers import Number
from typing import Any

import numpy as np
from gensim import models

from tmr2._base.errors import UnsupportedModelError
from tmr2._fit.description import Description, attributes, changed_settings, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2.adapters.gensim._authors import author_topic_source
from tmr2.adapters.gensim._plain import ensemble_source, hdp_source, lda_source, nmf_source
from tmr2.adapters.gensim._refit import candidate_for
from tmr2.adapters.gensim._sequence import lda_seq_source
from tmr2.adapters.gensim._terms import CountedTerms
from tmr2.adapters.gensim._topics import copy_of_lda, set_topics
from tmr2.adapters.gensim._weighting import weigher_for

_PLAIN = Number, type, np.dtype
_MAKERS: dict[type, SourceMaker] = {
    models.AuthorTopicModel: author_topic_source,  # before its base class LdaModel
    models.LdaModel: lda_source,
    models.EnsembleLda: ensemble_source,
    models.HdpModel: hdp_source,
    models.Nmf: nmf_source,
    models.LdaSeqModel: lda_seq_source,
}


def maker_for(model: object) -> SourceMaker | None:
    if isinstance(model, models.LsiModel):
        raise UnsupportedModelError(
            "an LsiModel has signed factors, not probabilities, so it predicts no counts. Fit an "
            "LdaModel or Nmf, or pass its reconstruction to tmr2.r2."
        )
    return next((maker for cls, maker in _MAKERS.items() if isinstance(model, cls)), None)


def describe(model: Any) -> Description:
    """Describe a model's settings. The seed is missing, because no gensim model keeps it."""
    priors = attributes(model, "alpha", "eta", "chain_variance")
    for name in priors:
        if getattr(model, f"optimize_{name}", False):  # optimisation overwrites the prior
            priors[name] = "auto"
    if isinstance(alpha := priors.get("alpha"), np.ndarray) and np.ptp(alpha):
        is_named = np.array_equal(alpha, model.init_dir_prior("asymmetric", "alpha")[0])
        priors["alpha"] = "asymmetric" if is_named else alpha
    of_hdp = attributes(model, "m_alpha", "m_gamma", "m_eta", "m_K", "m_T", "m_kappa")
    if hasattr(model, "m_tau"):
        of_hdp["tau"] = model.m_tau - 1
    schedule = "passes", "iterations", "chunksize", "update_every", "decay", "_kappa", "num_models"
    # The other constructor arguments are data, or objects made from data.
    plain = {n: v for n, v in changed_settings(model).items() if isinstance(v, _PLAIN)}
    settings = {name.removeprefix("m_"): value for name, value in of_hdp.items()}
    return description_of(model, priors | settings | attributes(model, *schedule) | plain)


def _is_supervised(model: object) -> bool:
    return isinstance(model, models.AuthorTopicModel)


def _volume(model: Any) -> float | None:
    if isinstance(model, models.Nmf):
        return float(model.B.sum())  # B sums the documents of a chunk
    return getattr(getattr(model, "state", None), "numdocs", getattr(model, "m_D", None))


ADAPTER = Adapter(
    maker_for,
    describe,
    weigher_for,
    candidate_for,
    is_supervised=_is_supervised,
    volume=_volume,
    terms_for=CountedTerms,
    copy_of_lda=copy_of_lda,
    set_topics=set_topics,
)
