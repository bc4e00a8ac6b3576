"""Whether the verdict fails on noise, and holds when something irrelevant changes."""

import itertools
import re
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import intervals
import tmr2
import verdicts
from fits import LABELLED, QUIET, gibbs, labelled

N_TOPICS, N_ITERATIONS, SPAM_LENGTH, MOST_CHANGE = 20, 200, 2000, 0.15
CHANGES = ["test spam", "copies", "copies of one", "ten folds", "other seed"]


class Setup(NamedTuple):
    corpus: str
    model: str
    has_stop_words: bool
    has_bigrams: bool

    def method(self, texts: list[str]) -> tuple[object, list]:
        """Return the model, or a function that fits one, with the corpus in its form."""
        words = TfidfVectorizer(
            min_df=3,
            stop_words=None if self.has_stop_words else "english",
            ngram_range=(1, 1 + self.has_bigrams),
        )
        if self.model == "NMF":
            return make_pipeline(words, NMF(N_TOPICS)), texts
        if self.model == "Gibbs":
            tokens = list(map(words.build_analyzer(), texts))
            return gibbs(N_TOPICS, tokens, 0, min_df=3, n_iterations=N_ITERATIONS), tokens

        def cluster(documents: list[str], seed: int) -> tmr2.Fit:
            labels = KMeans(N_TOPICS, random_state=seed).fit_predict(words.fit_transform(documents))
            return tmr2.Fit.from_clusters(documents, labels, vectorizer=words)

        return cluster, texts


def controls() -> None:
    choices = LABELLED, ("Gibbs", "NMF", "KMeans"), (False, True), (False, True)
    setups = [Setup(*each) for each in itertools.product(*choices)]
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(_run, setups))
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(setups, names=Setup._fields))
    print(table.round(3).to_string())
    within = table[CHANGES].abs() <= MOST_CHANGE
    shares = pd.concat([table.drop(columns=["gain", *CHANGES]), within], axis=1).astype(float)
    for level in Setup._fields:
        print(shares.groupby(level, sort=False).mean().round(3).to_string())
    print(f"Means over all {len(table)}, with the share of changes within {MOST_CHANGE:.0%}")
    print(shares.mean().round(3).to_string())
    print(f"Sizes of the changes\n{table[CHANGES].abs().quantile([0.5, 1]).round(3)}")
    verdicts.planted()
    intervals.gains()


def _run(setup: Setup) -> dict[str, float]:
    warnings.simplefilter("ignore")  # some of these models are meant to be poor
    texts, rng = labelled(setup.corpus)[0], np.random.default_rng(0)
    real = setup.method(texts)
    verdict, noise = (
        tmr2.evaluate(*method, **QUIET) for method in (real, setup.method(_shuffled(texts, rng)))
    )

    def gain(method: tuple[object, list], **keywords: object) -> float:
        return tmr2.cross_validate({"only": method}, **keywords, **QUIET)["gain"].item()

    with_spam = setup.method([*texts, _spam(texts)])
    splits = list(KFold(5, shuffle=True, random_state=0).split(texts))
    spam_in_test = [(splits[0][0], np.append(splits[0][1], len(texts))), *splits[1:]]
    copies = [texts[row] for row in rng.choice(len(texts), len(texts) // 10, replace=False)]
    return {
        "gain": verdict.score.gain,
        "real claims": _claims_gain(verdict),
        "real named": _share_named(verdict),
        "shuffled claims": _claims_gain(noise),
        "shuffled named": _share_named(noise),
        "spam named": f"“{len(texts)}”" in tmr2.evaluate(*with_spam, **QUIET).summary(),
        "test spam": gain(with_spam, folds=spam_in_test) / gain(real, folds=splits) - 1,
        "copies": gain(setup.method(texts + copies)) / verdict.score.gain - 1,
        "copies of one": gain(setup.method(texts + copies[:1] * len(copies))) / verdict.score.gain
        - 1,
        "ten folds": gain(real, folds=10) / verdict.score.gain - 1,
        "other seed": gain(real, seed=100) / verdict.score.gain - 1,
    }


def _shuffled(texts: list[str], rng: np.random.Generator) -> list[str]:
    """Shuffle the words over the whole corpus. Each text keeps its length."""
    tokens = [text.split() for text in texts]
    words = rng.permutation(np.array(list(itertools.chain(*tokens)), object))
    return list(map(" ".join, np.split(words, np.cumsum(list(map(len, tokens)))[:-1])))


def _spam(texts: list[str]) -> str:
    """Repeat the twentieth most frequent word that is not a stop word."""
    words = Counter(CountVectorizer(stop_words="english").build_analyzer()(" ".join(texts)))
    return " ".join([words.most_common(20)[-1][0]] * SPAM_LENGTH)


def _claims_gain(verdict: tmr2.Diagnostics) -> bool:
    return not re.search("no better than no topics|could be chance", verdict.summary())


def _share_named(verdict: tmr2.Diagnostics) -> float:
    found = re.search(r"(\d+) topics? predicts? almost nothing", verdict.summary())
    return int(found[1]) / len(verdict.topics) if found else 0.0
