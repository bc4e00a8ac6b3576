"""What the calls that refit add to their fits, and what a second worker saves."""

import contextlib
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial, wraps
from unittest import mock

import numpy as np
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sparse_dot_topn import sp_matmul_topn

import tmr2
from harness import THREADS, ms, race, table
from models import N_TOPICS, bbc, untrained_tomotopy
from tmr2._base.run import Run
from tmr2._metrics.predictive import N_TERM_FOLDS
from tmr2._metrics.reference import MOST_HELDOUT, MOST_TRAINING, N_NEIGHBOURS, neighbours_reference

N_ROUNDS = 3
# All that the toolkits do for a fit.
TRAINING = (LdaModel, "__init__"), (tomotopy.LDAModel, "add_doc"), (tomotopy.LDAModel, "train")


@contextlib.contextmanager
def training_times() -> Iterator[list[float]]:
    """Times the fits within a call, since two runs of them differ by more than the rest takes."""
    seconds: list[float] = []

    def timed(method: Callable) -> Callable:
        @wraps(method)
        def call(*arguments: object, **keywords: object) -> object:
            start = time.perf_counter()
            result = method(*arguments, **keywords)
            seconds.append(time.perf_counter() - start)
            return result

        return call

    with contextlib.ExitStack() as patches:
        for cls, name in TRAINING:
            patches.enter_context(mock.patch.object(cls, name, timed(getattr(cls, name))))
        yield seconds


def beside_the_fits() -> None:
    words = Dictionary(bbc())
    bags = list(map(words.doc2bow, bbc()))
    gibbs = untrained_tomotopy(N_TOPICS, bbc())
    gibbs.train(200, workers=1)
    templates = {
        "gensim, 2 passes": (LdaModel(bags, N_TOPICS, words, passes=2, random_state=0), bags),
        "tomotopy, 200 iterations": (gibbs, bbc()),
    }
    calls = {
        "`evaluate`": tmr2.evaluate,
        "`cross_validate`, 4 folds": lambda model, corpus, **more: tmr2.cross_validate(
            {"LDA": model}, corpus, folds=4, **more
        ),
        "`sweep`": partial(tmr2.sweep, n_topics=[40, 50, 60, 70]),
    }
    rows = (
        [name, call_name, *_overhead_and_speedup(partial(call, *template, threads=THREADS))]
        for name, template in templates.items()
        for call_name, call in calls.items()
    )
    with warnings.catch_warnings(action="ignore", category=tmr2.ScoreWarning):
        table(["LDA", "Call", "The fits", "Added", f"`n_jobs={THREADS}`", "Ratio"], rows)


def _overhead_and_speedup(call: Callable[..., object]) -> list[str]:
    call(n_jobs=THREADS)  # which starts the workers
    rounds = []
    for _ in range(N_ROUNDS):
        with training_times() as seconds:
            alone = _seconds(call)
        shared = _seconds(partial(call, n_jobs=THREADS))
        rounds.append((sum(seconds), alone / sum(seconds) - 1, shared, alone / shared))
    fits, added, shared, ratio = map(statistics.median, zip(*rounds, strict=True))
    return [f"{fits:.1f} s", f"{added:.1%}", f"{shared:.1f} s", f"{ratio:.2f}"]


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def reference() -> None:
    """The peer only finds the neighbours, and its matrices are made beforehand."""
    model = untrained_tomotopy(N_TOPICS, bbc())
    model.train(200, workers=1)
    fit, rng = tmr2.extract(model), np.random.default_rng(0)
    folds = rng.integers(N_TERM_FOLDS, size=fit.phi.shape[1], dtype=np.uint32)
    rows = []
    for length in (10, 120):
        theta = fit.theta[rng.integers(len(fit.theta), size=MOST_TRAINING + MOST_HELDOUT)]
        counts = tmr2.sample(theta, fit.phi, [length] * len(theta), seed=0).astype(np.float64)
        training, heldout = counts[:MOST_TRAINING], counts[MOST_TRAINING:]
        pairs = [_weighted(training, heldout, folds != fold) for fold in range(N_TERM_FOLDS)]
        (theirs, ours), _ = race(
            partial(_top_products, pairs),
            partial(neighbours_reference, training, heldout, folds, 0, Run(THREADS)),
            rounds=5,
        )
        rows.append([length, ms(theirs), ms(ours), f"{theirs / ours:.1f}"])
    table(["Words in a document", "sparse_dot_topn", "tmr2", "Ratio"], rows)


def _weighted(
    training: sparse.csr_array, heldout: sparse.csr_array, is_seen: np.ndarray
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    tfidf = TfidfTransformer(sublinear_tf=True).fit(training[:, is_seen])
    queries, documents = (tfidf.transform(part[:, is_seen]) for part in (heldout, training))
    return sparse.csr_matrix(queries), sparse.csr_matrix(documents.T)


def _top_products(pairs: list[tuple[sparse.csr_matrix, sparse.csr_matrix]]) -> None:
    for queries, documents in pairs:
        sp_matmul_topn(queries, documents, N_NEIGHBOURS, n_threads=THREADS)
