"""How comparable the relative gain is across corpora, and how a verdict treats random topics."""

import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import tmr2
from fits import LABELLED, QUIET, Documents, gibbs, labelled, random_groups

N_TOPICS, N_PLANTED, N_SEEDS = 10, 5, 3
# Each is the settings of a CountVectorizer.
USUAL = {"stop_words": "english", "min_df": 3}
PREPARATIONS = {
    "usual": USUAL,
    "every word": {},
    "common words": {"stop_words": "english", "min_df": 30},
}


def relative_gains() -> None:
    tasks = [(name, "usual") for name in LABELLED]
    tasks += [("bills", preparation) for preparation in PREPARATIONS if preparation != "usual"]
    with ProcessPoolExecutor() as pool:
        tables = dict(zip(tasks, pool.map(_compare, tasks), strict=True))
    print(pd.concat(tables).unstack().round(3).to_string())


def planted() -> None:
    tasks = [(name, size) for name in LABELLED for size in (10, 100)]
    with ProcessPoolExecutor() as pool:
        for (name, size), found in zip(tasks, pool.map(_plant, tasks), strict=True):
            random, real = zip(*found, strict=True)
            print(f"{name}, {size} documents in each. Named as random {random}, as real {real}")


def stability() -> None:
    with ProcessPoolExecutor() as pool:
        for name, found in zip(LABELLED, pool.map(_stabilities, LABELLED), strict=True):
            for model, values in found.items():
                spread = f"{values.min():.2f} to {values.max():.2f}"
                print(f"{name}, {model}: {spread}, and {(values < 0.5).sum()} below 0.5")


def _tokens(name: str, settings: dict[str, object]) -> Documents:
    texts, _ = labelled(name)
    words = CountVectorizer(**settings).fit(texts)
    analyze = words.build_analyzer()
    tokens = ([word for word in analyze(text) if word in words.vocabulary_] for text in texts)
    return list(filter(None, tokens))


def _one_pass(documents: Documents, seed: int) -> LdaModel:
    words = Dictionary(documents)
    bags = list(map(words.doc2bow, documents))
    return LdaModel(bags, N_TOPICS, words, passes=1, eval_every=None, random_state=seed)


METHODS = {
    "Gibbs": partial(gibbs, N_TOPICS),
    "one pass": _one_pass,
    "random": partial(random_groups, N_TOPICS),
}


def _compare(task: tuple[str, str]) -> pd.DataFrame:
    name, preparation = task
    warnings.simplefilter("ignore")  # some of these models are meant to be poor
    documents = _tokens(name, PREPARATIONS[preparation])
    methods = METHODS | {
        "Gibbs, a topic a label": partial(gibbs, len(set(labelled(name)[1]))),
        "groups of 100": partial(random_groups, len(documents) // 100),
    }
    table = tmr2.cross_validate(methods, documents, **QUIET)
    return table.loc[list(methods), ["gain", "relative_gain"]]


def _stabilities(name: str) -> dict[str, pd.Series]:
    warnings.simplefilter("ignore")
    documents = _tokens(name, USUAL)
    return {
        model: tmr2.evaluate(train, documents, **QUIET).topics["stability"]
        for model, train in METHODS.items()
    }


def _plant(task: tuple[str, int]) -> list[tuple[int, int]]:
    """For each seed, how many random and how many of 20 real clusters the summary names."""
    name, size = task
    counts = CountVectorizer(analyzer=list).fit_transform(_tokens(name, USUAL))
    found = []
    for seed in range(N_SEEDS):
        clusters = KMeans(20, random_state=seed).fit_predict(
            TfidfTransformer().fit_transform(counts)
        )
        labels = np.array([f"real {cluster}" for cluster in clusters], object)
        rows = np.random.default_rng(seed).choice(len(labels), N_PLANTED * size, replace=False)
        labels[rows] = [f"random {at % N_PLANTED}" for at in range(len(rows))]
        summary = tmr2.evaluate(tmr2.Fit.from_clusters(counts, labels), **QUIET).summary()
        named = set(re.findall(r"“(\w+) (\d+)”", summary))
        found.append(tuple(sum(kind == each for kind, _ in named) for each in ("random", "real")))
    return found
