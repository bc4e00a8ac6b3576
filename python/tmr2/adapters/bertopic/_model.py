"""Φ of a BERTopic model, and how its training documents are known."""

from functools import partial
from typing import Any

import numpy as np
from bertopic import BERTopic
from scipy import sparse

from tmr2._base.errors import refusal
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, as_matrix
from tmr2._data.batch import Kind
from tmr2._data.chunk import Chunk, PerDocument
from tmr2._data.corpus import parse
from tmr2._data.shares import normalize_sparse_rows
from tmr2._models.clusters import Assigned, Clustering, Pooled
from tmr2._models.composed import Composed
from tmr2._models.registry import Adapter
from tmr2._models.traces import Recognised
from tmr2.adapters.bertopic._shares import Shares
from tmr2.adapters.bertopic._terms import BertopicTerms, strings_of


def adapter_for(model: object) -> Adapter | None:
    return _source if isinstance(model, BERTopic) else None


def _source(model: Any, *, theta: str = "onehot", embeddings: object = None) -> Composed:
    _require_fitted(model)
    terms = BertopicTerms(model, model.language)
    clustering = Clustering(terms, np.asarray(model.topics_, dtype=np.int64))
    shares = Shares(model, clustering, theta)
    option = None
    if embeddings is not None:
        option = PerDocument("embeddings", as_matrix(embeddings, "embeddings"))

    caveats = Notes()
    if terms.may_have_lost_language:
        caveats.warn(
            "A reloaded BERTopic forgets its language, which decides how texts are cleaned. Set "
            'model.language to "english" if that was used, otherwise to "multilingual".'
        )
    kind: Kind = "inferred" if theta == "approximate" else "stored"
    inference = Assigned(clustering, shares.of_new, partial(_recover_phi, model), caveats)
    as_in_training = partial(_as_in_training, model, terms, clustering)
    record = Pooled(clustering, as_in_training, shares.of_training, kind)
    return Composed(terms, inference, record, option, Recognised(record))


def _require_fitted(model: Any) -> None:
    if model.topics_ is None:
        raise refusal(model, "is not fitted. Call fit first.")
    if model.c_tf_idf_ is None or not hasattr(model.vectorizer_model, "vocabulary_"):
        raise refusal(
            model,
            "has no vocabulary, as after merging or after saving without save_ctfidf=True. Call "
            "update_topics with the training documents.",
        )
    if len(set(model.topics_)) != model.c_tf_idf_.shape[0]:
        raise refusal(
            model,
            "has topics_ for only some of its topics, as after partial_fit. Call update_topics "
            "with all documents and their topics.",
        )


def _recover_phi(model: Any) -> Csr:
    vectorizer = model.vectorizer_model
    if vectorizer.binary or getattr(vectorizer, "sublinear_tf", False):
        raise refusal(
            model,
            "has a binary or sublinear vectorizer, so its topics' counts are known only from the "
            "training documents. Call update_topics with a plain CountVectorizer.",
        )
    frequencies = _term_frequencies(model)
    if hasattr(vectorizer, "idf_"):
        frequencies.data /= vectorizer.idf_[frequencies.indices]
    return normalize_sparse_rows(frequencies)


def _term_frequencies(model: Any) -> Csr:
    """What the vectorizer made of each topic's joined documents, normalised."""
    weighting = model.ctfidf_model
    frequencies = sparse.csr_array(model.c_tf_idf_, dtype=np.float64, copy=True)
    frequencies.data /= weighting._idf_diag.diagonal()[frequencies.indices]
    if weighting.reduce_frequent_words:
        frequencies.data **= 2
    return normalize_sparse_rows(frequencies)


def _as_in_training(
    model: Any, terms: BertopicTerms, clustering: Clustering, corpus: Chunk, run: Run
) -> Chunk | None:
    recorded = _term_frequencies(model)
    if _is_close(clustering.pool(corpus.counts), recorded, 1e-6):
        return corpus

    # N-grams across documents and weighted vectorizers show only when counted as BERTopic did.
    texts = strings_of(corpus)
    groups: dict[int, list[str]] = {topic: [] for topic in clustering.names.tolist()}
    for topic, text in zip(model.topics_, texts, strict=True):
        groups[topic].append(text)

    def gives_the_record(cleaner: BertopicTerms) -> bool:
        joined = cleaner.clean([" ".join(group) for group in groups.values()])
        counted = sparse.csr_array(model.vectorizer_model.transform(joined))
        return _is_close(normalize_sparse_rows(counted), recorded, 1e-5)

    if gives_the_record(terms):
        return corpus
    if terms.may_have_lost_language and gives_the_record(
        english := BertopicTerms(model, "english")
    ):
        return Chunk.join(list(english.count(parse(texts), run)))
    return None


def _is_close(found: Csr, expected: Csr, tolerance: float) -> bool:
    return bool((abs(found - expected) - tolerance * abs(expected)).max() <= 0)
