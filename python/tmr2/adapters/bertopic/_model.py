"""The source of a BERTopic model, and the recognition of its training documents."""

import itertools
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from bertopic import BERTopic
from scipy import sparse

from tmr2._base.errors import refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import parse
from tmr2._corpus.vectorizers import vocabulary_of
from tmr2._fit.batch import Kind
from tmr2._fit.description import (
    Description,
    attributes,
    changed_settings,
    description_of,
    vectorizer_settings,
)
from tmr2._fit.top_terms import as_words, largest_in
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource
from tmr2._models.clusters import ClusterInference, Clustering
from tmr2._models.embeddings import embeddings_option
from tmr2._models.leakage import RareTermsCheck
from tmr2._models.records import RecordCheck
from tmr2._tables.arrays import Csr, Floats
from tmr2.adapters.bertopic._refit import candidate_for, is_supervised
from tmr2.adapters.bertopic._shares import OUTLIERS, ThetaReading
from tmr2.adapters.bertopic._terms import BertopicTerms, strings_of
from tmr2.adapters.bertopic._weights import CTfIdf


def maker_for(model: object) -> SourceMaker | None:
    return _source if isinstance(model, BERTopic) else None


def describe(model: Any) -> Description:
    steps = attributes(model, "embedding_model", "umap_model", "hdbscan_model")
    names = {name: type(step).__name__ for name, step in steps.items() if step is not None}
    # BERTopic's Base classes are placeholders for a step that is skipped or was lost in a reload.
    settings: dict[str, object] = {n: cls for n, cls in names.items() if not cls.startswith("Base")}
    settings |= attributes(model.hdbscan_model, "min_cluster_size", "n_clusters")
    for step in ("umap_model", "hdbscan_model", "ctfidf_model"):
        changed = changed_settings(getattr(model, step)).items()
        settings |= {f"{step}.{name}": value for name, value in changed if name not in settings}
    settings |= attributes(model, "nr_topics", "language") | vectorizer_settings(
        model.vectorizer_model
    )
    return description_of(model, {**settings, "theta": "onehot"}, _labels(model))


def _labels(model: Any) -> dict[Hashable, str]:
    """Return the topics' labels. The outliers get a label only if the user chose it."""
    made, topics = dict(model.topic_labels_ or {}), sorted(set(model.topics_))
    chosen = model.custom_labels_ if len(model.custom_labels_ or ()) == len(topics) else ()
    labels = made | dict(zip(topics, chosen, strict=False))
    if labels.get(OUTLIERS) == made.get(OUTLIERS):
        labels.pop(OUTLIERS, None)
    return {int(topic): str(label) for topic, label in labels.items()}


def _source(model: Any, *, theta: str = "onehot", embeddings: object = None) -> BuiltInSource:
    _require_fitted(model)
    terms, weights = BertopicTerms(model, model.language), CTfIdf(model)
    labels = np.asarray(model.topics_, dtype=np.int64)
    clustering = Clustering.of_labels(terms, labels, sorted(model.topic_representations_))
    clustering = clustering.showing(_shown_words(model), model.vectorizer_model.vocabulary_)
    if theta == "approximate":
        weights.require_sound()
    shares = ThetaReading(model, clustering, theta)
    option = embeddings_option(embeddings)

    caveats = weights.caveats()
    caveats.include(terms.caveats())
    inference = ClusterInference(clustering, shares.of_new, partial(_phi, terms, weights), caveats)
    rare_terms = partial(_rare_terms, inference)
    if len(labels) < sum(model.topic_sizes_.values()):  # partial_fit keeps only the last batch
        return BuiltInSource(terms, inference, option=option, rare_terms=rare_terms)
    kind: Kind = "inferred" if theta == "approximate" else "stored"
    as_in_training = partial(_as_in_training, model, terms, clustering, weights)
    record = clustering.record(as_in_training, shares.of_training, kind)
    return BuiltInSource(
        terms, inference, record, option, RecordCheck(record), rare_terms=rare_terms
    )


def _shown_words(model: Any) -> dict[int, list[str]]:
    """List the words of ``get_topic``, or the c-TF-IDF words if a language model replaced them."""
    shown = {k: [word for word, _ in pairs] for k, pairs in model.topic_representations_.items()}
    columns, weights = model.vectorizer_model.vocabulary_, Csr(model.c_tf_idf_)
    are_labels = [sum(word in columns for word in shown[topic]) < 2 for topic in sorted(shown)]
    if any(are_labels) and weights.shape[1] == len(columns):
        by_weight = as_words(largest_in(weights), vocabulary_of(model.vectorizer_model))
        shown |= itertools.compress(zip(sorted(shown), by_weight, strict=True), are_labels)
    return shown


def _phi(terms: BertopicTerms, weights: CTfIdf, run: Run) -> Csr:
    terms.require_tokenizer()
    return weights.phi()


def _rare_terms(inference: ClusterInference) -> RareTermsCheck | None:
    return RareTermsCheck.of_pooled(inference.some_phi())


def _require_fitted(model: Any) -> None:
    if model.topics_ is None:
        raise refusal(model, "is not fitted. Call fit first.")
    if model.c_tf_idf_ is None or not hasattr(model.vectorizer_model, "vocabulary_"):
        raise refusal(
            model,
            "has no vocabulary, as after merging or after saving without save_ctfidf=True. Call "
            "update_topics with the training documents.",
        )
    topics = set(model.topic_representations_)
    if len(topics) != model.c_tf_idf_.shape[0] or not topics.issuperset(model.topics_):
        raise refusal(
            model,
            "has topics_ that do not match the topics of its c_tf_idf_. Call "
            "update_topics(documents, topics=model.topics_).",
        )


def _as_in_training(
    model: Any,
    terms: BertopicTerms,
    clustering: Clustering,
    weights: CTfIdf,
    corpus: Chunk,
    run: Run,
) -> Chunk | None:
    """Return the corpus as counted in training, if it reproduces the model's c-TF-IDF."""
    if weights.are_of(clustering.phi_of(corpus.counts, run), 1e-6):
        return corpus

    # N-grams across documents and weighted vectorizers match only if the texts are joined as
    # BERTopic joins them.
    texts = strings_of(corpus)
    by_topic: dict[int, list[str]] = {topic: [] for topic in clustering.names.tolist()}
    for topic, text in zip(model.topics_, texts, strict=True):
        by_topic[topic].append(text)

    def gives_the_record(cleaner: BertopicTerms) -> bool:
        joined = cleaner.clean([" ".join(own_texts) for own_texts in by_topic.values()])
        return weights.are_of(sparse.csr_array(model.vectorizer_model.transform(joined)), 1e-5)

    if gives_the_record(terms):
        return corpus
    if terms.may_have_lost_language and gives_the_record(
        english := BertopicTerms(model, "english")
    ):
        return Chunk.join(list(english.count(parse(texts), run)))
    if terms.may_have_lost_tokenizer:
        run.notes.add("lost-tokenizer")
    return None


def _centres(model: Any) -> Floats | None:
    centres = model.topic_embeddings_
    has_all = centres is not None and len(centres) == len(model.topic_representations_)
    return np.asarray(centres) if has_all else None


ADAPTER = Adapter(
    maker_for,
    describe,
    candidate_for=candidate_for,
    is_supervised=is_supervised,
    terms_for=BertopicTerms.of_counter,
    centres=_centres,
)
