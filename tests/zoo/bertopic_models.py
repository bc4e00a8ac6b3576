"""BERTopic without torch: TF-IDF and SVD stand in for the sentence embeddings."""

import re
from functools import cache

import bertopic
import hdbscan
import numpy as np
import pytest
from bertopic import BERTopic
from bertopic.dimensionality import BaseDimensionalityReduction
from bertopic.vectorizers import ClassTfidfTransformer
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import formulas
import lee

from .specimen import Reading, Specimen


@cache
def embedder():
    steps = TfidfVectorizer(stop_words="english"), TruncatedSVD(8, random_state=0), Normalizer()
    return make_pipeline(*steps).fit(lee.TEXTS)


@cache
def embeddings():
    return embedder().transform(lee.TEXTS), embedder().transform(lee.NEW_TEXTS)


def reloaded(model, folder, language=None, **options):
    if bertopic.__version__.startswith("0.16"):
        pytest.skip("BERTopic 0.16 cannot save to safetensors without torch")
    options = {"save_ctfidf": True, "save_embedding_model": False, **options}
    model.save(folder, "safetensors", **options)
    loaded = BERTopic.load(str(folder))
    loaded.language = language or loaded.language
    return loaded


def fitted(clusterer=None, vectorizer=None, **options):
    return BERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=clusterer or hdbscan.HDBSCAN(min_cluster_size=6, prediction_data=True),
        vectorizer_model=vectorizer or CountVectorizer(stop_words="english"),
        **options,
    ).fit(lee.TEXTS, embeddings()[0])


def count(model, texts):
    settings = model.vectorizer_model
    counter = CountVectorizer(
        vocabulary=settings.vocabulary_,
        stop_words=settings.stop_words,
        ngram_range=settings.ngram_range,
    )
    if model.language == "english":
        texts = [re.sub("[^A-Za-z0-9 ]", "", text) for text in texts]
    return counter.transform(texts).toarray()


def pooled(model):
    counts, topics = count(model, lee.TEXTS), np.array(model.topics_)
    sums = [counts[topics == topic].sum(axis=0) for topic in np.unique(topics)]
    return dict(zip(np.unique(topics), formulas.rows_to_one(sums), strict=True))


def specimen(model):
    phi = pooled(model)
    assigned = model.transform(lee.NEW_TEXTS, embeddings()[1])[0]
    training = Reading(lee.TEXTS, count(model, lee.TEXTS), [phi[t] for t in model.topics_])
    unseen = Reading(
        lee.NEW_TEXTS,
        count(model, lee.NEW_TEXTS),
        [phi[t] for t in assigned],
        {"embeddings": embeddings()[1]},
    )
    return Specimen(model, training, unseen, "stored")


BUILDERS = {
    "bertopic": lambda: specimen(fitted()),
    "bertopic-kmeans": lambda: specimen(fitted(KMeans(6, random_state=0))),
    "bertopic-reduced": lambda: specimen(fitted().reduce_topics(lee.TEXTS, 4)),
    "bertopic-bm25-sqrt": lambda: specimen(fitted(ctfidf_model=ClassTfidfTransformer(True, True))),
}
