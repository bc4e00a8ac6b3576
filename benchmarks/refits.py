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
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import tmr2
from harness import THREADS, ms, race, table
from models import N_TOPICS, bbc, untrained_tomotopy
from tmr2._base.run import Run
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.reference import MOST_HELDOUT, MOST_TRAINING, N_NEIGHBOURS, neighbours_reference
from tmr2._metrics.term_folds import N_TERM_FOLDS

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
    """On documents that are drawn from a model of BBC, since that has too few of its own."""
    model = untrained_tomotopy(N_TOPICS, bbc())
    model.train(200, workers=1)
    fit, rng = tmr2.extract(model), np.random.default_rng(0)
    folds = rng.integers(N_TERM_FOLDS, size=fit.phi.shape[1], dtype=np.uint32)
    rows = []
    for length in (10, 30, 120):
        theta = fit.theta[rng.integers(len(fit.theta), size=MOST_TRAINING + MOST_HELDOUT)]
        counts = tmr2.sample(theta, fit.phi, [length] * len(theta), seed=0).astype(np.float64)
        training, test = counts[:MOST_TRAINING], counts[MOST_TRAINING:]
        baseline = Baseline.of_unseen(test, Run(THREADS))
        (theirs, ours), (expected, found) = race(
            partial(_errors_by_top_products, training, test, folds),
            partial(neighbours_reference, training, baseline, folds, 0, Run(THREADS)),
            rounds=5,
        )
        # The two break ties differently.
        assert abs(found.errors.model.sum() / expected - 1) < 1e-3
        rows.append([length, ms(theirs), ms(ours), f"{theirs / ours:.1f}"])
    table(["Words in a document", "sparse_dot_topn and SciPy", "tmr2", "Ratio"], rows)


def _errors_by_top_products(
    training: sparse.csr_array, heldout: sparse.csr_array, folds: np.ndarray
) -> float:
    """The squared errors of the reference. It leaves out the rare fold that has no neighbour."""
    tfidf = TfidfTransformer(sublinear_tf=True, norm=None).fit(training)
    queries, documents = tfidf.transform(heldout), tfidf.transform(training)
    shares, lengths, total = normalize(training, "l1"), heldout.sum(axis=1)[:, None], 0.0
    for fold in range(N_TERM_FOLDS):
        is_hidden = folds == fold
        seen = queries[:, ~is_hidden], normalize(documents[:, ~is_hidden]).T.tocsr()
        cosines = sp_matmul_topn(*map(sparse.csr_matrix, seen), N_NEIGHBOURS, n_threads=THREADS)
        weights = sparse.csr_array(normalize(cosines.power(2), "l1")).multiply(lengths).tocsr()
        errors = (weights @ shares[:, is_hidden] - heldout[:, is_hidden]).data
        total += np.square(errors).sum()
    return total
