"""The adapter for each gensim model."""

from gensim import models

from tmr2._base.errors import UnsupportedModelError
from tmr2._data.description import Description, attributes, described
from tmr2._models.registry import Adapter
from tmr2.adapters.gensim._authors import author_topic
from tmr2.adapters.gensim._plain import ensemble, hdp, lda, nmf
from tmr2.adapters.gensim._sequence import lda_seq

_ADAPTERS: dict[type, Adapter] = {
    models.AuthorTopicModel: author_topic,  # before LdaModel, of which it is a subclass
    models.LdaModel: lda,
    models.EnsembleLda: ensemble,
    models.HdpModel: hdp,
    models.Nmf: nmf,
    models.LdaSeqModel: lda_seq,
}


def adapter_for(model: object) -> Adapter | None:
    if isinstance(model, models.LsiModel):
        raise UnsupportedModelError(
            "an LsiModel has signed factors, not probabilities, so it predicts no counts. Fit an "
            "LdaModel or Nmf, or pass its reconstruction to tmr2.r2."
        )
    return next((adapter for cls, adapter in _ADAPTERS.items() if isinstance(model, cls)), None)


def describe(model: object) -> Description:
    priors = attributes(model, "alpha", "eta", "m_alpha", "m_gamma", "m_eta", "chain_variance")
    schedule = "passes", "iterations", "chunksize", "update_every", "decay", "_kappa", "num_models"
    settings = {name.removeprefix("m_"): value for name, value in priors.items()}
    return described(model, settings | attributes(model, *schedule))
