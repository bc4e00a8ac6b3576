"""Time and peak memory at ten times the size, each measured in a process of its own."""

import multiprocessing
import time
from collections.abc import Callable

import numpy as np

import tmr2
from harness import THREADS, megabytes, ms, table


def streamed(n_documents: int) -> Callable[[], object]:
    from gensim.models import LdaModel

    counts = tmr2.simulate(n_documents=5000, n_topics=20, length=30, seed=0).counts
    entries = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    bags = [entries[a:b] for a, b in np.lib.stride_tricks.sliding_window_view(counts.indptr, 2)]
    model = LdaModel(bags, 20, {term: str(term) for term in range(5000)}, random_state=0)
    stream = (list(bags[row % len(bags)]) for row in range(n_documents))
    return lambda: tmr2.score(model, stream, threads=THREADS)


def simulated(n_documents: int) -> Callable[[], object]:
    return lambda: tmr2.simulate(n_documents=n_documents, seed=0, threads=THREADS)


def likelihood(n_documents: int) -> Callable[[], object]:
    fit = simulated(n_documents)()
    return lambda: tmr2.likelihood(fit, threads=THREADS)


def wide(n_terms: int) -> Callable[[], object]:
    fit = tmr2.simulate(n_documents=10_000, n_terms=n_terms, length=100, seed=0)
    return lambda: tmr2.diagnose(fit, threads=THREADS)


def clustered(n_documents: int = 30_000, n_terms: int = 300_000) -> Callable[[], object]:
    frequencies = tmr2.zipf_prior(n_terms, total=1)[None]
    counts = tmr2.sample(np.ones((n_documents, 1)), frequencies, [60] * n_documents, seed=0)
    fit = tmr2.Fit.from_clusters(counts, np.arange(n_documents) % 2000)
    return lambda: tmr2.score(fit, threads=THREADS)


def clustered_terms(n_terms: int) -> Callable[[], object]:
    return clustered(n_terms=n_terms)


def long_texts(length: int) -> Callable[[], object]:
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    def texts_of(length: int) -> list[str]:
        counts = tmr2.simulate(n_topics=20, length=length, seed=0).counts
        return [" ".join(f"w{term}" for term in np.repeat(row.indices, row.data)) for row in counts]

    lda = LatentDirichletAllocation(20, max_iter=5, random_state=0)
    pipeline, texts = make_pipeline(CountVectorizer(), lda).fit(texts_of(200)), texts_of(length)
    return lambda: tmr2.score(pipeline, texts, threads=THREADS)


def measure(prepare: Callable[[int], Callable[[], object]], size: int) -> tuple[float, float]:
    call = prepare(size)
    start = time.perf_counter()
    call()
    return time.perf_counter() - start, megabytes("VmHWM")


def growth() -> None:
    cases = {
        "`score` of a gensim model on a generator": (streamed, 200_000, "documents"),
        "`simulate`": (simulated, 20_000, "documents"),
        "`likelihood`, with its input": (likelihood, 20_000, "documents"),
        "`score` of 2,000 clusters": (clustered, 30_000, "documents"),
        "`score` of the same": (clustered_terms, 300_000, "terms"),
        "`diagnose`": (wide, 20_000, "terms"),
        "`score` of a pipeline on strings": (long_texts, 300, "words a text"),
    }
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (prepare, n, unit) in cases.items():
            (short, small), (long, large) = (
                np.median([pool.apply(measure, (prepare, size)) for _ in range(3)], axis=0)
                for size in (n, 10 * n)
            )
            times = f"{ms(short)} → {ms(long)} (× {long / short:.1f})"
            peaks = f"{small:.0f} → {large:.0f} MB (× {large / small:.2f})"
            rows.append([name, f"{n:,} → {10 * n:,} {unit}", times, peaks])
    table(["Call", "Size", "Time", "Peak memory of the process"], rows)
