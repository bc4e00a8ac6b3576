"""Models of BERTopic, Turftopic and FASTopic as people fit them, each with a dense reading."""

from typing import NamedTuple

import numpy as np
import topmost
import torch
import turftopic
from bertopic import BERTopic
from fastopic import FASTopic
from hdbscan import HDBSCAN
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from umap import UMAP

import formulas


def words(kind=CountVectorizer):
    return kind(stop_words="english", min_df=2)


def bertopic(encoder, texts, embeddings, seed):
    return BERTopic(
        language="multilingual",
        umap_model=UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed),
        hdbscan_model=HDBSCAN(min_cluster_size=10, prediction_data=True),
        vectorizer_model=CountVectorizer(stop_words="english"),
    ).fit(texts, embeddings)


def fastopic(encoder, texts, embeddings, seed, epochs=20):
    torch.manual_seed(seed)
    preprocess = topmost.Preprocess(min_doc_count=2, verbose=False)
    model = FASTopic(8, preprocess, doc_embed_model=encoder)
    return model.fit(texts, epochs, preset_doc_embeddings=embeddings)


def of_turftopic(make):
    def fit(encoder, texts, embeddings, seed):
        with encoder:  # for the terms
            return make(encoder, seed).fit(texts, embeddings=embeddings)

    return fit


def pca(seed):
    return PCA(10, random_state=seed)


TURFTOPIC = {
    "default clustering": lambda e, seed: turftopic.ClusteringTopicModel(
        e, words(), random_state=seed
    ),
    "KMeans": lambda e, seed: turftopic.ClusteringTopicModel(
        e, words(), pca(seed), KMeans(8, random_state=seed), "npmi", random_state=seed
    ),
    "Top2Vec": lambda e, seed: turftopic.Top2Vec(e, words(), n_reduce_to=4, random_state=seed),
    "GMM": lambda e, seed: turftopic.GMM(8, e, words(), pca(seed), random_state=seed),
    "GMM on TF-IDF": lambda e, seed: turftopic.GMM(
        8, e, words(TfidfVectorizer), pca(seed), random_state=seed
    ),
    "KeyNMF": lambda e, seed: turftopic.KeyNMF(8, e, words(), random_state=seed),
    "seeded KeyNMF": lambda e, seed: turftopic.KeyNMF(
        8, e, words(), random_state=seed, seed_phrase="war and peace"
    ),
}
FITS = {"BERTopic": bertopic, "FASTopic": fastopic}
FITS |= {name: of_turftopic(make) for name, make in TURFTOPIC.items()}
WITHOUT_COUNTS = "FASTopic", "GMM on TF-IDF", "KeyNMF", "seeded KeyNMF"


class Reading(NamedTuple):
    terms: list[str]
    tokenize: object
    theta: np.ndarray
    phi: np.ndarray

    def count(self, texts):
        return formulas.count(list(map(self.tokenize, texts)), self.terms)

    def predict(self, texts):
        counts = self.count(texts)
        return counts, formulas.predict(counts, self.phi, formulas.term_folds(self.terms))


def read(model, texts):
    """The model with its training texts, straight from the toolkit."""
    if isinstance(model, FASTopic):
        terms, tokenize, theta = model.vocab, model.preprocess.tokenizer, model.train_theta
    else:
        vectorizer = model.vectorizer_model if isinstance(model, BERTopic) else model.vectorizer
        terms, tokenize = vectorizer.get_feature_names_out().tolist(), vectorizer.build_analyzer()
        theta = shares_of(model)
    theta = formulas.rows_to_one(np.asarray(theta, np.float64))
    counts = formulas.count(list(map(tokenize, texts)), terms)
    return Reading(terms, tokenize, theta, formulas.likeliest_phi(counts, theta))


def shares_of(model):
    if isinstance(model, turftopic.GMM):
        return model.doc_topic_matrix
    if isinstance(model, turftopic.KeyNMF):
        return model.document_topic_matrix
    labels = np.asarray(model.topics_ if isinstance(model, BERTopic) else model.labels_)
    return labels[:, None] == np.unique(labels)
