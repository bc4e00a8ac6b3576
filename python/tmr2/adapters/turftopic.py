"""The adapter for Turftopic's clusterings, GMM and KeyNMF.

``components_`` is not Φ, so it uses Θ.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.errors import InputError, extra, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.columns import move_columns
from tmr2._corpus.vectorizers import VectorizerTerms, is_vectorizer, texts_for
from tmr2._fit.description import Description, changed_settings, description_of, vectorizer_settings
from tmr2._fit.top_terms import N_TOP_TERMS
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import Candidate, require_corpus, silenced, training_function
from tmr2._models.clusters import BY_THETA, Clustering, with_kept_counts, without_counts
from tmr2._models.embeddings import TermLookup, as_array, require_width
from tmr2._models.estimators import (
    arguments_from,
    seed_of_estimators,
    settings_of_parts,
    unfitted_copy,
)
from tmr2._models.leakage import row_fingerprints
from tmr2._models.steps import NO_STEPS, FittedSteps, Steps, fit_around, fit_reducer
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.labels import as_labels, positions
from tmr2._tables.rows import Rows

with extra("turftopic"):
    import turftopic
    from sklearn.metrics.pairwise import cosine_similarity
    from turftopic import GMM, ClusteringTopicModel, KeyNMF

__all__: list[str] = []

_PARTS = "vectorizer", "dimensionality_reduction", "clustering"
# Changing these settings would need the encoder, so a sweep may not vary them.
_FIXED = "trf_kwargs", "encode_kwargs", "feature_importance", "seed_phrase"
_REFIT_IT = "Call model.vectorizer.fit(training_texts), and give each model its own vectorizer."
_BY_SHARES = "tmr2.Fit.from_clusters(counts, theta), with the theta of its fit_transform"
_REMEDY = training_function(
    "import sklearn.base",
    "refit = sklearn.base.clone(model).set_params(random_state=seed)",
    "refit.fit(list(documents), embeddings=embeddings)",
    takes=["embeddings"],
)


def _maker_for(model: Any) -> SourceMaker | None:
    if not isinstance(model, turftopic.ContextualModel):
        return None
    if model.has_negative_side or isinstance(model, turftopic.ConceptVectorProjection):
        raise refusal(
            model,
            "places documents on signed axes, which are not topic shares, so it predicts no "
            "counts. Fit GMM, KeyNMF or a ClusteringTopicModel.",
        )
    if not isinstance(model, ClusteringTopicModel | GMM | KeyNMF):
        raise refusal(model, f"is not a class of Turftopic that tmr2 can read. Pass {_BY_SHARES}.")
    if not is_vectorizer(model.vectorizer):
        raise refusal(model, f"has a vectorizer that is not a CountVectorizer. Pass {_BY_SHARES}.")
    return _source


def _describe(model: Any) -> Description:
    own = model.get_params(deep=False)
    settings = {name: own[name] for name in own if name not in _PARTS and own[name] is not None}
    if not isinstance(model.encoder, str | None):
        settings["encoder"] = type(model.encoder).__name__
    for name in filter(own.get, _PARTS[1:]):
        settings[name] = type(own[name]).__name__
        settings |= {f"{name}.{key}": value for key, value in changed_settings(own[name]).items()}
    topics = model.get_feature_names_out().tolist()
    names: dict[Hashable, str] = dict(zip(topics, map(str, model.topic_names), strict=False))
    if names.get(-1, "").startswith(("-1_", "Outliers")):  # a default name
        del names[-1]
    return description_of(model, settings | vectorizer_settings(model.vectorizer) | BY_THETA, names)


def _source(model: Any, *, embeddings: object = None) -> BuiltInSource:
    if not hasattr(model, "components_"):
        raise refusal(model, "is not fitted. Call fit first.")
    if not (hasattr(model, "top_documents") and hasattr(model.vectorizer, "vocabulary_")):
        raise refusal(model, f"was fitted in batches, or to keywords alone. Pass {_BY_SHARES}.")
    terms = VectorizerTerms(model, model.vectorizer)
    if isinstance(model, KeyNMF):
        columns = positions(as_labels(model.get_vocab()), terms.texts)
        keywords = move_columns(Csr(model.document_term_matrix), columns, terms.n_terms)
        clustering = _with_words(Clustering.of_shares(terms, model.document_topic_matrix), model)
        return without_counts(clustering, partial(_has_words, keywords), embeddings)

    if isinstance(model, GMM):
        clustering = Clustering.of_shares(terms, model.doc_topic_matrix)
    else:
        clustering = Clustering.of_labels(terms, model.labels_)
    kept = _tidy(model.doc_term_matrix)
    if kept.shape[1] != terms.n_terms:
        raise refusal(model, f"has a vectorizer that was since fitted to other texts. {_REFIT_IT}")
    clustering = _with_words(clustering, model)
    if model.vectorizer.binary or hasattr(model.vectorizer, "use_idf"):
        return without_counts(clustering, partial(_has_words, kept), embeddings)
    # The few texts that the model keeps should give their original counts. They also fail to if the
    # model was fitted twice, because it keeps the texts of its first fit. So the training corpus
    # must decide.
    recounted = _tidy(model.vectorizer.transform(model.top_documents[0]))
    if not np.isin(row_fingerprints(recounted), row_fingerprints(kept)).all():
        lacking = (
            "counts that are sure to match its vectorizer (which another model may have refitted)"
        )
        return without_counts(clustering, partial(_has_words, kept), embeddings, lacking)
    return with_kept_counts(clustering, kept, partial(_place, model, clustering), embeddings)


def _with_words(clustering: Clustering, model: Any) -> Clustering:
    n_words = min(N_TOP_TERMS, model.components_.shape[1] - 1)  # it cannot list all its terms
    shown = {topic: [word for word, _ in pairs] for topic, pairs in model.get_topics(n_words)}
    return clustering.showing(shown, model.vectorizer.vocabulary_)


def _tidy(counts: Any) -> Csr:
    return Rows.of(Csr(counts)).tidy(Run.of(threads=1))


def _has_words(known: Csr, corpus: Chunk) -> bool:
    """Return whether each document has all the words that the model recorded for it."""
    return bool(known.multiply(corpus.counts).count_nonzero() == known.count_nonzero())


def _place(model: Any, clustering: Clustering, chunk: Chunk, run: Run) -> Matrix:
    """Compute Θ for new documents. A clustering's own transform gives similarities, not shares."""
    kept = _kept_embeddings(model)
    if chunk.option:
        embeddings = chunk.option.at(chunk.ids)
    elif chunk.texts is None or any(text and not isinstance(text, str) for text in chunk.texts):
        raise InputError("Turftopic assigns new documents from raw strings, or from embeddings=.")
    else:
        embeddings = _encoded(model, [str(text or "") for text in chunk.texts])
    require_width(embeddings, kept.shape[1])
    reducer = model.dimensionality_reduction
    if isinstance(model, GMM) and (reducer is None or hasattr(reducer, "transform")):
        return np.asarray(model.transform(None, embeddings=embeddings))
    run.notes.add("assigned-by-embedding")
    nearest = cosine_similarity(embeddings, clustering.members.T @ kept).argmax(axis=1)
    return clustering.one_hot(clustering.names[nearest])


def _kept_embeddings(model: Any) -> Floats:
    of_images = getattr(model, "multimodal_embeddings", None)
    return np.asarray(of_images["document_embeddings"] if of_images else model.embeddings)


def _encoded(model: Any, texts: list[str]) -> Floats:
    """Embed texts with the model's encoder, unless the model was fitted to other embeddings."""
    if getattr(model, "encoder_", None) is None:
        raise InputError(f"this {type(model).__name__} has no encoder, so pass embeddings=.")
    if isinstance(model, KeyNMF):
        return np.asarray(model.extractor.encode(texts, prompt_name="query"))
    if hasattr(model, "components_"):
        known, kept = model.encode_documents(model.top_documents[0][:1]), _kept_embeddings(model)
        if known.shape[1] != kept.shape[1] or cosine_similarity(known, kept).max() < 0.99:
            raise InputError(
                f"this {type(model).__name__} was fitted to embeddings that do not come from its "
                "encoder, so pass embeddings= for these documents."
            )
    return np.asarray(model.encode_documents(texts))


def _candidate_for(
    model: Any, corpus: object, options: Mapping[str, Any], run: Run
) -> Candidate | None:
    if not _maker_for(model):
        return None
    require_corpus(model, corpus)
    is_fitted = hasattr(model, "components_")
    if is_fitted and isinstance(model, ClusteringTopicModel) and _was_changed(model):
        return None  # it is then evaluated with its labels kept
    texts = texts_for(model.vectorizer, corpus, f"this {type(model).__name__}")
    values = {}
    if options.get("embeddings") is None:
        values["embeddings"] = _embeddings(model, texts, is_fitted, run)

    own = model.get_params(deep=False)
    parts = {name: unfitted_copy(own.pop(name), {}, 0) for name in _PARTS if name in own}
    term_embeddings = _term_embeddings(model, parts["vectorizer"], texts)
    fixed = {name: own.pop(name) for name in _FIXED if name in own}
    fixed["encoder"] = model.encoder if isinstance(model.encoder, str) else None
    seed, _ = own.pop("random_state"), own.pop("encoder")
    # Another vocabulary would have terms without embeddings.
    varied = {name: parts[name] for name in parts if not (name == "vectorizer" and term_embeddings)}
    settings, sizes = own | settings_of_parts(varied), ("n_components", "clustering__n_clusters")
    steps = Steps(("dimensionality_reduction",), partial(fit_reducer, parts), "embeddings")
    return Candidate(
        partial(_fit, type(model), parts, fixed, term_embeddings),
        settings,
        corpus,
        texts,
        size=next(filter(settings.get, sizes), "n_reduce_to" if "n_reduce_to" in own else None),
        is_fitted=is_fitted,
        values=values,
        takes=[] if values else ["embeddings"],
        seed=seed_of_estimators(*parts.values()) if seed is None else seed,
        is_size_a_limit=not settings.get("n_components"),
        remedy=_REMEDY,
        vectorizer=parts["vectorizer"],
        steps=steps if isinstance(model, ClusteringTopicModel) else None,
    )


def _was_changed(model: Any) -> bool:
    """Return whether a clustering was fitted to labels, or its topics changed afterwards."""
    n_topics, most = np.count_nonzero(model.classes_ != -1), model.n_reduce_to
    has_joined = any(topic.children for topic in model.hierarchy.children)
    has_others = n_topics != most if has_joined else n_topics > (most or n_topics)
    return bool(has_others) or _is_supervised(model)


def _is_supervised(model: Any) -> bool:
    return getattr(getattr(model, "dimensionality_reduction", None), "_supervised", False)


def _embeddings(model: Any, texts: list[str], is_fitted: bool, run: Run) -> Floats:
    """Return the model's kept embeddings if they belong to these texts, or else encode them."""
    if is_fitted and not isinstance(model, KeyNMF) and _source(model).was_trained_on(texts, run):
        return _kept_embeddings(model)
    return _encoded(model, texts)


def _term_embeddings(model: Any, vectorizer: Any, texts: list[str]) -> dict[str, Floats]:
    """Return word embeddings, if a fit needs them. Only words that the model lacks are encoded."""
    if isinstance(model, KeyNMF):
        terms, kept = model.extractor.vocab, model.extractor.term_embeddings
        encode = partial(model.extractor.encode, prompt_name="passage")
    elif isinstance(model, turftopic.Topeax) or model.feature_importance in ("centroid", "linear"):
        kept, encode = getattr(model, "vocab_embeddings", None), model.encode_documents
        terms = () if kept is None else model.get_vocab()
    else:
        return {}
    known = {} if kept is None else dict(zip(as_labels(terms), kept, strict=True))
    if getattr(model, "seed_phrase", None) is not None:
        known[model.seed_phrase] = model.seed_embedding
    if missing := sorted(unfitted_copy(vectorizer, {}, 0).fit(texts).vocabulary_.keys() - known):
        known |= zip(missing, encode(missing), strict=True)
    return dict(sorted(known.items()))


def _fit(
    cls: type,
    parts: Mapping[str, object],
    fixed: Mapping[str, object],
    term_embeddings: Mapping[str, Floats],
    settings: Mapping[str, object],
    texts: list[str],
    seed: int,
    embeddings: object,
    fitted_steps: FittedSteps = NO_STEPS,
) -> object:
    arguments = {**arguments_from(parts, settings, seed), **fixed, "random_state": seed}
    model = cls(**arguments | {"encoder": TermLookup(term_embeddings)})
    with silenced():
        fit_around(model, fitted_steps, lambda: model.fit(texts, embeddings=as_array(embeddings)))
    # A sweep may return this model to the user, and the lookup would embed new documents as zeros.
    model.encoder, model.encoder_ = fixed["encoder"], None
    if isinstance(model, KeyNMF):
        model.extractor.encoder = None
    return model


_ADAPTER = Adapter(
    _maker_for, _describe, candidate_for=_candidate_for, is_supervised=_is_supervised
)
