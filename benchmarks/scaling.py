"""Time and peak memory at ten times the documents, each measured in a process of its own."""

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


def measure(
    prepare: Callable[[int], Callable[[], object]], n_documents: int
) -> tuple[float, float]:
    call = prepare(n_documents)
    start = time.perf_counter()
    call()
    return time.perf_counter() - start, megabytes("VmHWM")


def growth() -> None:
    cases = {
        "`score` of a gensim model on a generator": (streamed, 200_000),
        "`simulate`": (simulated, 20_000),
        "`likelihood`, with its input": (likelihood, 20_000),
    }
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (prepare, n) in cases.items():
            (short, small), (long, large) = (
                np.median([pool.apply(measure, (prepare, size)) for _ in range(3)], axis=0)
                for size in (n, 10 * n)
            )
            times = f"{ms(short)} → {ms(long)} (× {long / short:.1f})"
            peaks = f"{small:.0f} → {large:.0f} MB (× {large / small:.2f})"
            rows.append([name, f"{n:,} → {10 * n:,}", times, peaks])
    table(["Call", "Documents", "Time", "Peak memory of the process"], rows)
