"""``score`` on raw strings, against the toolkits' own ``transform``."""

import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from bertopic.dimensionality import BaseDimensionalityReduction
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import tmr2
from harness import THREADS, megabytes, ms, race, table
from models import N_TOPICS, bbc, tokens


def pipelines() -> None:
    articles = list(map(" ".join, bbc()))
    cases = {
        f"AP, {N_TOPICS} topics": (list(map(" ".join, tokens())), N_TOPICS, (1, 1)),
        "BBC, 10 topics": (articles, 10, (1, 1)),
        "BBC, 10 topics, with bigrams": (articles, 10, (1, 2)),
    }
    rows = []
    for name, (texts, k, ngrams) in cases.items():
        counter = CountVectorizer(stop_words="english", min_df=2, ngram_range=ngrams)
        lda = LatentDirichletAllocation(k, max_iter=5, random_state=0)
        pipeline = make_pipeline(counter, lda).fit(texts)
        (theirs, ours), _ = race(
            partial(pipeline.transform, texts),
            partial(tmr2.score, pipeline, texts, threads=THREADS),
        )
        rows.append([name, ms(theirs), ms(ours), f"{theirs / ours:.1f}"])
    table(["Corpus", "`transform`", "`score`", "Ratio"], rows)


def clustered_texts(n_texts: int, n_topics: int, length: int = 60) -> tuple[list[str], np.ndarray]:
    """Made-up words by Zipf's law, a third of them from a ranking of the text's own cluster."""
    rng, n_words = np.random.default_rng(0), 600_000
    labels = rng.permutation(n_texts) % n_topics
    ranks = rng.choice(n_words, (n_texts, length), p=tmr2.zipf_prior(n_words, total=1))
    ranks[:, ::3] = (ranks[:, ::3] + 100 * (1 + labels[:, None])) % n_words
    return [" ".join(f"w{rank:x}" for rank in row) + "." for row in ranks.tolist()], labels


def fit_bertopic(n_topics: int) -> tuple[BERTopic, list[str]]:
    texts, labels = clustered_texts(30_000, n_topics)
    model = BERTopic(umap_model=BaseDimensionalityReduction(), hdbscan_model=BaseCluster())
    return model.fit(texts, np.random.default_rng(0).random((len(texts), 5)), y=labels), texts


def added_megabytes(call: partial) -> float:
    """In a fresh process, which has no freed memory to reuse."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    call()
    return megabytes("VmHWM") - before


def bertopic() -> None:
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for n_topics in (300, 2000):
            model, texts = fit_bertopic(n_topics)
            score = partial(tmr2.score, model, texts, threads=THREADS)
            (theirs, ours), _ = race(
                partial(model.vectorizer_model.transform, texts), score, rounds=3
            )
            unseen = partial(
                tmr2.predictive_score, model, texts[:500], documents="new", threads=THREADS
            )
            calls = score, partial(tmr2.diagnose, model, texts, threads=THREADS), unseen
            added = [f"{pool.apply(added_megabytes, (call,)):,.0f} MB" for call in calls]
            size = "{:,} × {:,}".format(*model.c_tf_idf_.shape)
            rows.append([size, ms(theirs), ms(ours), f"{theirs / ours:.1f}", *added])
    memory = [f"Added by `{name}`" for name in ("score", "diagnose", "predictive_score")]
    table(["Topics × terms", "`transform`", "`score`", "Ratio", *memory], rows)
