"""Read a gensim model's settings, and refit it with them. No gensim model keeps its seed."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from gensim import models

from tmr2._base.run import Run
from tmr2._corpus.forms import Bags, CountMatrix, Texts, parse, rereadable
from tmr2._fit.common_terms import TermCounts
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    construction_of,
    own_constructor,
    require_corpus,
    training_function,
)
from tmr2._models.registry import accepted_options, adapt, untrained_source
from tmr2.adapters.gensim._plain import is_at_start
from tmr2.adapters.gensim._terms import WeighableTerms
from tmr2.adapters.gensim._weighting import bags_of, unwrapped

# These are the arguments that each class keeps. `eval_every` only logs, but it consumes random
# numbers.
_SHARED = "num_topics", "chunksize", "passes", "eval_every", "minimum_probability"
_OF_LDA = (
    *("decay", "offset", "iterations", "gamma_threshold"),
    *("minimum_phi_value", "per_word_topics", "dtype"),
)
_PRIVATE_IN_NMF = "kappa", "w_max_iter", "w_stop_condition", "h_max_iter", "h_stop_condition"
_OF_HDP = "max_chunks", "max_time", "chunksize"
_PREFIXED_IN_HDP = "kappa", "K", "T", "alpha", "gamma", "eta", "scale", "var_converge"
_AS_BAGS: dict[type, str] = {
    Texts: "[model.id2word.doc2bow(tokens) for tokens in documents]",
    CountMatrix: "gensim.matutils.Sparse2Corpus(scipy.sparse.csr_matrix(documents), False)",
}


def candidate_for(
    model: Any, corpus: object, options: Mapping[str, object], run: Run
) -> Candidate | None:
    if isinstance(model, models.AuthorTopicModel) or not (settings := _settings(model)):
        return None
    if isinstance(model, models.HdpModel):
        n_terms, is_fitted = model.m_W, model.lda_beta is not None
        corpus = model.corpus if corpus is None else corpus
    elif isinstance(model, models.Nmf):
        n_terms, is_fitted = model.num_tokens, model.A is not None
    else:
        n_terms, is_fitted = model.num_terms, model.state is None or not is_at_start(model)
    require_corpus(model, corpus)

    if is_fitted:
        source = adapt(model, accepted_options(model, options))
    else:
        source = untrained_source(WeighableTerms(model, n_terms), options.get("tfidf"))
    counted, unweighted = source.counted(corpus, run), unwrapped(corpus)[0]
    form = parse(unweighted).form
    first = _AS_BAGS.get(type(form), "documents"), "id2word=model.id2word", "random_state=seed"
    imports = ["import gensim, scipy"] * isinstance(form, CountMatrix)
    remedy = training_function(*imports, construction_of(model, settings, *first))
    if reason := _what_is_lost(model, counted.counts.shape[1]):
        raise cannot_refit(model, reason, remedy)
    # Use the user's own bags if possible, because gensim's rounding depends on the order of their
    # terms.
    are_bags = counted.weighting is None and isinstance(form, Bags)
    priors = {name: settings.get(name, 0) for name in ("alpha", "eta")}
    return Candidate(
        partial(_fit, type(model), copy.deepcopy(model.id2word)),
        settings,
        unweighted,
        rereadable(corpus) if are_bags else bags_of(counted.weighted.counts),
        size="num_topics" if "num_topics" in settings else None,
        is_fitted=is_fitted,
        options={"tfidf": counted.weighting or False},
        n_cores=settings.get("workers", 1),
        remedy=remedy,
        counted=TermCounts(source.terms.texts, counted.counts),
        for_each_topic=[
            name for name, n_axes in (("alpha", 1), ("eta", 2)) if np.ndim(priors[name]) == n_axes
        ],
        follow_size=[name for name, prior in priors.items() if str(prior) == "symmetric"],
    )


def _fit(
    cls: type, id2word: object, settings: Mapping[str, Any], bags: object, seed: int
) -> object:
    # Each fit gets copies, because training may modify a prior and the dictionary.
    id2word, settings = copy.deepcopy((id2word, settings))
    return cls(bags, id2word=id2word, random_state=seed, **settings)


def _settings(model: Any) -> dict[str, Any]:
    def kept(names: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
        return {name: getattr(model, prefix + name) for name in names}

    if isinstance(model, models.HdpModel):
        return kept(_OF_HDP) | kept(_PREFIXED_IN_HDP, "m_") | {"tau": model.m_tau - 1}
    if isinstance(model, models.Nmf):
        return kept((*_SHARED, "normalize")) | kept(_PRIVATE_IN_NMF, "_")
    if not isinstance(model, models.LdaModel):
        return {}
    schedule = ("workers", "batch") if isinstance(model, models.LdaMulticore) else ("update_every",)
    priors = {name: _prior(model, name) for name in ("alpha", "eta")}
    return kept(_SHARED + _OF_LDA + schedule) | priors


def _prior(model: Any, name: str) -> object:
    """Return a prior as it was given. A learned prior has been overwritten, so it gives "auto"."""
    if getattr(model, f"optimize_{name}"):
        return "auto"
    prior = getattr(model, name)
    for kind in ("symmetric", "asymmetric") if name == "alpha" else ("symmetric",):
        if np.array_equal(prior, model.init_dir_prior(kind, name)[0]):
            return kind
    return prior.copy() if np.ptp(prior) else float(prior.flat[0])


def _what_is_lost(model: Any, n_terms: int) -> str | None:
    if reason := own_constructor(model, "gensim"):
        return reason
    if getattr(model, "distributed", False):
        return "was trained in gensim's distributed mode"
    if model.id2word and max(model.id2word.keys()) + 1 != n_terms:
        return "has a dictionary that has changed since the model was created"
    return None
