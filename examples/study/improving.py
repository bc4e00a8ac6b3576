"""Whether `improve` brings topics closer to labels that no model has seen, and its controls."""

import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline

import tmr2
from fits import LABELLED, QUIET, Documents, gibbs, labelled

N_SEEDS, N_CLUSTERS = 2, 80


def _gensim(k: int, documents: Documents, seed: int) -> LdaModel:
    words = Dictionary(documents)
    return LdaModel(list(map(words.doc2bow, documents)), k, words, random_state=seed)


MODELS: dict[str, Callable[[int, Documents, int], object]] = {
    "gensim": _gensim,
    "scikit-learn": lambda k, documents, seed: make_pipeline(
        CountVectorizer(analyzer=list), LatentDirichletAllocation(k, random_state=seed)
    ).fit(documents),
    "NMF": lambda k, documents, seed: make_pipeline(
        TfidfVectorizer(analyzer=list), NMF(k, max_iter=400, random_state=seed)
    ).fit(documents),
    "Gibbs": gibbs,
}


def repairs() -> None:
    tasks = [
        (name, model, seed) for name in LABELLED for model in MODELS for seed in range(N_SEEDS)
    ]
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(_repair, tasks), pd.MultiIndex.from_tuples(tasks))
    by_corpus = table.groupby(level=[0, 1], sort=False).mean()
    print(
        by_corpus.round(3).to_string(), table.groupby(level=1, sort=False).mean().round(3), sep="\n"
    )
    print(f"Where the agreement falls:\n{by_corpus.query('ami_after < ami').round(3)}")


def merges() -> None:
    with ProcessPoolExecutor() as pool:
        print(pd.DataFrame(pool.map(_merge, LABELLED), LABELLED).round(3).to_string())


def controls() -> None:
    tasks = [(name, seed) for name in LABELLED for seed in range(N_SEEDS)]
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(_control, tasks))
    print(f"Called better, of {len(table)} each:\n{table.sum().to_string()}")


def prepared(name: str) -> tuple[Documents, np.ndarray]:
    texts, subjects = labelled(name)
    words = CountVectorizer(stop_words="english", min_df=3).fit(texts)
    analyze = words.build_analyzer()
    tokens = [[word for word in analyze(text) if word in words.vocabulary_] for text in texts]
    return list(filter(None, tokens)), subjects[list(map(bool, tokens))]


def _figures(model: object, documents: Documents | None, subjects: np.ndarray) -> dict[str, float]:
    warnings.simplefilter("ignore")  # Some of these models are meant to be poor.
    found = tmr2.improve(model, documents, **QUIET)
    before, after = (
        adjusted_mutual_info_score(subjects, fit.theta.argmax(axis=1))
        for fit in (tmr2.extract(model, documents), found.fit)
    )
    gains = {"gain": found.gain_before, "gain_after": found.gain_after}
    sizes = {"is_better": found.is_better, "n_topics": len(found.changes)}
    return {"ami": before, "ami_after": after, **gains, **sizes}


def _repair(task: tuple[str, str, int]) -> dict[str, float]:
    name, model, seed = task
    documents, subjects = prepared(name)
    warnings.simplefilter("ignore")
    return _figures(MODELS[model](len(set(subjects)), documents, seed), documents, subjects)


def _clusters(k: int, documents: Documents, seed: int) -> tmr2.Fit:
    features = TfidfTransformer().fit_transform(
        CountVectorizer(analyzer=list).fit_transform(documents)
    )
    return tmr2.Fit.from_clusters(documents, KMeans(k, random_state=seed).fit_predict(features))


def _merge(name: str) -> dict[str, float]:
    documents, subjects = prepared(name)
    return _figures(_clusters(N_CLUSTERS, documents, 0), None, subjects)


def _control(task: tuple[str, int]) -> dict[str, bool]:
    """Improve models of shuffled words, and a model that has been improved already."""
    name, seed = task
    warnings.simplefilter("ignore")
    documents, _ = prepared(name)
    words = np.random.default_rng(seed).permutation(np.concatenate(documents)).tolist()
    ends = np.cumsum(list(map(len, documents)))
    shuffled = [words[end - len(each) : end] for end, each in zip(ends, documents, strict=True)]
    groups = np.random.default_rng(seed).integers(20, size=len(documents))
    first = tmr2.improve(_gensim(10, documents, seed), documents, seed=seed, **QUIET)
    cases = {
        "gensim on shuffled words": (_gensim(10, shuffled, seed), shuffled),
        "NMF on shuffled words": (MODELS["NMF"](10, shuffled, seed), shuffled),
        "clusters of shuffled words": (lambda texts, s: _clusters(20, texts, s), shuffled),
        "random groups": (tmr2.Fit.from_clusters(documents, groups), None),
    }
    if first.is_better:
        cases["a result of improve"] = first, documents
    found = {case: tmr2.improve(*given, seed=seed, **QUIET) for case, given in cases.items()}
    return {"gensim": first.is_better, **{case: each.is_better for case, each in found.items()}}
