"""How often `evaluate` rejects a model as unlike its refits, rightly and wrongly."""

import contextlib
import itertools
import logging
import multiprocessing
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bertopic import BERTopic
from gensim import models
from gensim.corpora import Dictionary
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import tmr2
from fits import LABELLED, QUIET, gibbs, labelled

MOST_DOCUMENTS, MOST_ERROR = 2500, 0.15
WORDS = {"stop_words": "english", "min_df": 3}
ANALYZER = CountVectorizer(**WORDS).build_analyzer()


# Each way to fit takes token lists or texts. The models forget their seeds, which is the hard case.


def gensim_model(tokens, seed, k=20, cls=models.LdaModel, weighted=False, **settings):
    words = Dictionary(tokens)
    words.filter_extremes(3)
    bags = list(map(words.doc2bow, tokens))
    bags = models.TfidfModel(bags, smartirs="lfn")[bags] if weighted else bags
    return cls(bags, k, words, random_state=seed, **settings)


def sampler(tokens, seed, k=20):
    model = gibbs(k, tokens, seed, min_df=3, n_iterations=200)
    del model.init_params["seed"]
    return model


def pipeline(vectorizer, cls, texts, seed, k=20, **settings):
    model = make_pipeline(vectorizer(**WORDS), cls(k, random_state=seed, **settings)).fit(texts)
    model[-1].random_state = None
    return model


def bertopic(texts, seed, embeddings, k=20):
    """With no number of clusters, this is BERTopic's default of UMAP and HDBSCAN."""
    parts = {"umap_model": PCA(10), "hdbscan_model": KMeans(k, random_state=seed)} if k else {}
    model = BERTopic(vectorizer_model=CountVectorizer(stop_words="english"), **parts)
    model.umap_model.random_state = seed
    model.fit(list(texts), embeddings)
    model.umap_model.random_state = model.hdbscan_model.random_state = None
    return model


lda, nmf = (
    partial(pipeline, CountVectorizer, LatentDirichletAllocation),
    partial(pipeline, TfidfVectorizer, NMF),
)
ORDINARY = {
    "gensim by default": gensim_model,
    "gensim with 5 passes": partial(gensim_model, passes=5),
    "gensim's Nmf": partial(gensim_model, cls=models.Nmf),
    "Gibbs": sampler,
    "scikit-learn's LDA": partial(lda, max_iter=5),
    "NMF": nmf,
    "KMeans": partial(pipeline, TfidfVectorizer, KMeans),
    "BERTopic with KMeans": bertopic,
}


def updated(tokens, seed):
    model = gensim_model(tokens, seed)
    model.update(list(map(model.id2word.doc2bow, tokens)), passes=5)
    return model


def partly_fitted(texts, seed):
    model = lda(texts, seed, max_iter=1, total_samples=len(texts))
    counts = model[0].transform(texts)
    for _ in range(15):
        model[-1].partial_fit(counts)
    return model


def with_lost_stop_words(texts, seed):
    model = nmf(texts, seed)
    model[0].stop_words = None
    return model


def merged(texts, seed, embeddings, k=20, share=0.5):
    model = bertopic(texts, seed, embeddings, k)
    topics = sorted(set(model.topics_) - {-1})
    model.merge_topics(list(texts), topics[-max(2, round(share * len(topics))) :])
    return model


def without_outliers(texts, seed, embeddings):
    model = bertopic(texts, seed, embeddings, k=None)
    if -1 in model.topics_:
        topics = model.reduce_outliers(list(texts), model.topics_, strategy="c-tf-idf")
        model.update_topics(list(texts), topics=topics, vectorizer_model=model.vectorizer_model)
    return model


FAULTS = {
    "gensim's update": updated,
    "partial_fit": partly_fitted,
    "lost stop words": with_lost_stop_words,
    "hidden weights": partial(gensim_model, cls=models.Nmf, weighted=True),
    "two of 20 clusters merged": partial(merged, share=0),
    "half of HDBSCAN's merged": partial(merged, k=None),
    "outliers reassigned": without_outliers,
}


def likeness() -> None:
    jobs = [(*pair, "all", FAULTS[pair[0]]) for pair in itertools.product(FAULTS, LABELLED)]
    jobs += [("BERTopic by default", name, "all", partial(bertopic, k=None)) for name in LABELLED]
    for name in ("gensim with 5 passes", "Gibbs", "NMF"):
        jobs += [(name, corpus, "test fifth", ORDINARY[name]) for corpus in LABELLED]
    jobs += [
        (name, corpus, part, partial(train, k=k))
        for (name, train), corpus in itertools.product(ORDINARY.items(), LABELLED)
        for k, part in ((5, "all"), (20, "all"), (50, "all"), (20, "four fifths"))
        if (name, part) != ("KMeans", "four fifths")  # which can score only its own documents
    ]
    # UMAP's threads do not survive a fork.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        table = pd.DataFrame(pool.map(_run, *zip(*jobs, strict=True)))
    table["wrong"] = ~table["refused"] & (abs(table["gain"] / table["right"] - 1) > MOST_ERROR)
    sums = {name: (name, "sum") for name in ("refused", "doubted", "wrong")}
    print(table.groupby(["part", "model"], sort=False).agg(n=("gain", "size"), **sums).to_string())


def _run(name: str, corpus: str, part: str, train: Callable) -> dict[str, object]:
    """Evaluate a model on a fifth of its corpus, which is all that the check needs."""
    warnings.simplefilter("ignore")  # some of these models are meant to be poor
    logging.getLogger("BERTopic").disabled = True
    texts = labelled(corpus)[0]
    texts = [
        texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:MOST_DOCUMENTS]
    ]
    function = getattr(train, "func", train)
    takes_tokens = function in (gensim_model, sampler, updated)
    documents = list(map(ANALYZER, texts)) if takes_tokens else texts
    options = {}
    if function in (bertopic, merged, without_outliers):
        weights = TfidfVectorizer(**WORDS).fit_transform(texts)
        options["embeddings"] = normalize(TruncatedSVD(100, random_state=0).fit_transform(weights))
    end = len(texts) if part == "all" else len(texts) * 4 // 5
    model = train(documents[:end], 99, **{key: each[:end] for key, each in options.items()})
    documents = documents[end:] if part == "test fifth" else documents

    keywords = {"folds": 0.2, "tfidf": False, **options, **QUIET}
    gain = right = np.nan
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.suppress(tmr2.UnsupportedModelError):
            gain = tmr2.evaluate(model, documents, cache=folder, **keywords).score.gain
        n_fits = len(list(Path(folder).iterdir()))
    if part == "test fifth":
        right = tmr2.predictive_score(model, documents, **QUIET).gain
    elif name == "hidden weights":
        keywords["tfidf"] = models.TfidfModel(dictionary=model.id2word, smartirs="lfn")
        right = tmr2.cross_validate({name: model}, documents, **keywords)["gain"].item()
    elif name not in ORDINARY and name != "BERTopic by default":
        right = tmr2.cross_validate({name: train}, documents, **keywords)["gain"].item()
    row = {"model": name, "corpus": corpus, "part": part, "refused": np.isnan(gain)}
    print(*row.values(), f"{n_fits} fits, gain {gain:.3f} for {right:.3f}", sep="; ", flush=True)
    return row | {"doubted": n_fits > 1, "gain": gain, "right": right}
