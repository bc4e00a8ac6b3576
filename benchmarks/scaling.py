"""Time and peak memory at ten times the size, each in a process of its own; and Ctrl-C."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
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


def windows(n_documents: int, length: int = 100) -> Callable[[], object]:
    words = [f"w{term}" for term in range(5000)]
    true = tmr2.simulate(n_documents=500, n_terms=len(words), seed=0)
    fit = tmr2.Fit(true.counts, true.theta, true.phi, vocabulary=words)
    drawn = np.random.default_rng(0).choice(words, (20, length), p=true.phi.mean(axis=0)).tolist()
    stream = (list(drawn[row % len(drawn)]) for row in range(n_documents))
    tmr2.diagnose(fit)  # which loads pandas
    return lambda: tmr2.diagnose(fit, c_v=stream, threads=THREADS)


def long_windows(length: int) -> Callable[[], object]:
    return windows(100, length)


def groups(n_groups: int) -> Callable[[], object]:
    found = tmr2.diagnose(tmr2.simulate(n_documents=4 * n_groups, n_topics=20, length=40, seed=0))
    return lambda: found.by(np.arange(4 * n_groups) // 4, threads=THREADS)


def restarts(n_restarts: int) -> Callable[[], object]:
    """The fits are random arrays, so that the time is all tmr2's."""
    counts = np.random.default_rng(0).poisson(0.02, (100, 5000))

    def train(k: int, documents: np.ndarray, seed: int) -> tmr2.Fit:
        rng = np.random.default_rng(seed)
        theta, phi = rng.random((len(documents), k)), rng.random((k, 5000))
        return tmr2.Fit(documents, theta, phi, normalize="rows")

    warnings.simplefilter("ignore", tmr2.ScoreWarning)
    tmr2.sweep(train, counts, [20], restarts=2)  # which loads pandas and SciPy's optimisers
    return lambda: tmr2.sweep(train, counts, [20], restarts=n_restarts, threads=THREADS)


def evaluated(n_documents: int) -> Callable[[], object]:
    true = tmr2.simulate(n_documents=n_documents, n_topics=20, length=30, seed=0)
    fit = tmr2.Fit.from_clusters(true.counts, true.theta.argmax(axis=1))
    return lambda: tmr2.evaluate(fit, threads=THREADS)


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
        "`diagnose` with a generator as `c_v`": (windows, 50_000, "texts"),
        "The same, of 100 texts": (long_windows, 50_000, "words a text"),
        "`Diagnostics.by`": (groups, 10_000, "groups"),
        "`sweep`, without its fits": (restarts, 5, "restarts"),
        "`evaluate` of 20 clusters": (evaluated, 10_000, "documents"),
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


def interruption() -> None:
    """Ctrl-C comes while Θ is inferred for two books, of 300,000 words and 500 topics."""
    rng = np.random.default_rng(0)
    phi = rng.dirichlet([0.05] * 30_000, 500)
    books = rng.multinomial(300_000, phi.mean(axis=0), 2)
    fit = tmr2.Fit(np.ones((1, 30_000)), np.full((1, 500), 1 / 500), phi)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def delay(after: float) -> float:
        threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.perf_counter()
        try:
            while True:
                tmr2.predictive_score(fit, books, threads=THREADS)
        except KeyboardInterrupt:
            return time.perf_counter() - start - after

    delays = [delay(after) for after in np.linspace(0.1, 2, 9)]
    table(["Median delay", "Longest"], [[ms(np.median(delays)), ms(max(delays))]])
