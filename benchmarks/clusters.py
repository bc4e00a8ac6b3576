"""Refits of clusterings: `evaluate` of very many clusters, and a sweep that shares UMAP."""

import multiprocessing
import time
import warnings

import numpy as np
import pandas as pd
from scipy import sparse

import tmr2
from harness import DATA, THREADS, megabytes, race, table
from models import bbc

N_TEXTS, N_CLUSTERS, LENGTH = 100_000, 1000, 10


def short_texts(has_common_words: bool) -> tuple[sparse.csr_array, np.ndarray]:
    """Each cluster has 40 words. With common words, half of a text follows Zipf's law instead."""
    rng, n_terms = np.random.default_rng(0), 20_000 if has_common_words else 2000
    labels, shape = rng.integers(N_CLUSTERS, size=N_TEXTS), (N_TEXTS, LENGTH)
    own = rng.integers(n_terms, size=(N_CLUSTERS, 40))
    words = own[labels[:, None], rng.integers(40, size=shape)]
    if has_common_words:
        common = rng.choice(n_terms, shape, p=tmr2.zipf_prior(n_terms, total=1))
        words = np.where(rng.random(shape) < 0.5, words, common)
    rows = np.repeat(np.arange(N_TEXTS), LENGTH)
    return sparse.csr_array((np.ones(len(rows), int), (rows, words.ravel()))), labels


def evaluated(has_common_words: bool, is_dense: bool) -> tuple[float, float, float]:
    """Return the R², the CPU seconds and the peak memory. Call this in a separate process."""
    counts, labels = short_texts(has_common_words)

    def train(rows: sparse.csr_array, seed: int, clusters: np.ndarray) -> tmr2.Fit:
        fit = tmr2.Fit.from_clusters(rows, clusters)
        theta = sparse.csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)))
        return tmr2.Fit(rows, theta, fit.phi)

    start = time.process_time()
    if is_dense:
        found = tmr2.evaluate(train, counts, threads=1, model_options={"clusters": labels})
    else:
        found = tmr2.evaluate(tmr2.Fit.from_clusters(counts, labels), threads=1)
    return found.score.r2, time.process_time() - start, megabytes("VmHWM")


def many_clusters() -> None:
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, has_common_words in (("None", False), ("Half of each text", True)):
            (r2, seconds, peak), (expected, dense, _) = (
                pool.apply(evaluated, (has_common_words, is_dense)) for is_dense in (False, True)
            )
            assert abs(r2 - expected) < 1e-9
            figures = f"{seconds:.1f} s", f"{peak:.0f} MB", f"{dense:.1f} s"
            rows.append([name, *figures, f"{dense / seconds:.1f}"])
    table(["Common words", "CPU time", "Peak memory", "With a dense Φ", "Ratio"], rows)


def shared_umap() -> None:
    bills = pd.read_csv(DATA / "labelled" / "bills.tsv", sep="\t", quoting=3)["text"].tolist()
    corpora = {"Titles of bills": bills, "BBC": list(map(" ".join, bbc()))}
    header = ["Corpus", "A sweep for each value", "One sweep", "Ratio"]
    table(header, ([name, *_both_sweeps(texts)] for name, texts in corpora.items()))


def _both_sweeps(texts: list[str]) -> list[str]:
    """Time both ways on LSA embeddings, so that no encoder is needed."""
    from bertopic import BERTopic
    from hdbscan import HDBSCAN
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from umap import UMAP

    embeddings = TruncatedSVD(384, random_state=0).fit_transform(
        TfidfVectorizer().fit_transform(texts)
    )

    reducer = UMAP(n_components=5, min_dist=0, metric="cosine", n_jobs=1)
    model = BERTopic(umap_model=reducer, hdbscan_model=HDBSCAN(prediction_data=True))
    sizes = [5, 10, 20, 40]

    def swept(values: list[int]) -> list[float]:
        grid = {"min_cluster_size": values}
        result = tmr2.sweep(model, texts, grid, embeddings=embeddings, threads=THREADS)
        return result.table["predictive_r2"].tolist()

    with warnings.catch_warnings(action="ignore", category=tmr2.ScoreWarning):
        (each, once), (expected, found) = race(
            lambda: [swept([size])[0] for size in sizes], lambda: swept(sizes), rounds=3
        )
    assert found == expected
    return [f"{each:.1f} s", f"{once:.1f} s", f"{each / once:.1f}"]
