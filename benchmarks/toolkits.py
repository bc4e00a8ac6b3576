"""Whole calls on real models of the AP corpus, and what the training hooks add."""

import itertools
import time
from functools import cache

import numpy as np
import tomotopy
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

import tmr2
from harness import AP, THREADS, ms, race, scipy_r2, table

N_TOPICS = 50


@cache
def ap() -> tuple[sparse.csr_array, list[list[tuple[int, int]]], dict[int, str]]:
    counts = tmr2.io.read_counts(AP / "ap.ldac").astype(np.float64)
    documents = Sparse2Corpus(counts, documents_columns=False)
    bags = [[(int(term), int(count)) for term, count in bag] for bag in documents]
    return counts, bags, dict(enumerate(tmr2.io.read_vocabulary(AP / "vocabulary.txt")))


def train_gensim(passes: int, callbacks: list | None = None) -> LdaModel:
    _, bags, terms = ap()
    # Without eval_every=None gensim also computes perplexity, which would flatter the hook.
    settings = {"passes": passes, "eval_every": None, "random_state": 0}
    return LdaModel(bags, N_TOPICS, terms, callbacks=callbacks, **settings)


def inference() -> None:
    counts, bags, _ = ap()
    gensim = train_gensim(passes=5)
    sklearn = LatentDirichletAllocation(N_TOPICS, max_iter=5, random_state=0).fit(counts)

    def with_gensim() -> float:
        gamma = gensim.inference(bags)[0].astype(np.float64)
        theta = gamma / gamma.sum(axis=1, keepdims=True)
        return scipy_r2(counts, theta, gensim.get_topics().astype(np.float64))

    def with_sklearn(n_jobs: int) -> float:
        phi = sklearn.components_ / sklearn.components_.sum(axis=1, keepdims=True)
        return scipy_r2(counts, sklearn.set_params(n_jobs=n_jobs).transform(counts), phi)

    contests = {
        "gensim": (with_gensim, gensim, bags),
        "scikit-learn": (lambda: with_sklearn(1), sklearn, counts),
        f"scikit-learn, `n_jobs={THREADS}`": (lambda: with_sklearn(THREADS), sklearn, counts),
    }
    rows = []
    for name, (toolkit, *arguments) in contests.items():
        (theirs, ours), (expected, found) = race(
            toolkit, lambda arguments=arguments: tmr2.score(*arguments, threads=THREADS)
        )
        rate, difference = f"{len(bags) / ours:,.0f}", f"{abs(found - expected):.0e}"
        rows.append([name, ms(theirs), ms(ours), f"{theirs / ours:.1f}", rate, difference])
    table(["Model", "Toolkit and SciPy", "tmr2", "Ratio", "Documents/s", "Difference in R²"], rows)


def hooks() -> None:
    _, bags, terms = ap()
    repeated = ((itertools.repeat(terms[term], n) for term, n in bag) for bag in bags)
    documents = [list(itertools.chain.from_iterable(runs)) for runs in repeated]

    def train_tomotopy(callback: object) -> None:
        model = tomotopy.LDAModel(k=N_TOPICS, seed=0)
        for document in documents:
            model.add_doc(document)
        model.train(200, workers=THREADS, callback=callback, callback_interval=10)

    class Timed:
        """Adds up the time spent in a hook, which varies far less than that of training."""

        seconds = 0.0

        def _record(self, *arguments: object) -> float:
            start = time.perf_counter()
            value = super()._record(*arguments)
            self.seconds += time.perf_counter() - start
            return value

    class GensimHook(Timed, tmr2.adapters.gensim.R2Callback): ...

    class TomotopyHook(Timed, tmr2.adapters.tomotopy.R2Callback): ...

    def with_gensim_hook() -> float:
        train_gensim(5, [hook := GensimHook(bags, threads=THREADS)])
        return hook.seconds

    def with_tomotopy_hook() -> float:
        train_tomotopy(hook := TomotopyHook(threads=THREADS))
        return hook.seconds

    contests = {
        "gensim, 5 passes": (lambda: train_gensim(5), with_gensim_hook),
        "tomotopy, 200 iterations, every 10th": (lambda: train_tomotopy(None), with_tomotopy_hook),
    }
    rows = []
    for name, contestants in contests.items():
        (plain, hooked), (_, inside) = race(*contestants)
        added = f"{hooked / plain - 1:+.1%}", f"{inside / plain:.1%}"
        rows.append([name, ms(plain), ms(hooked), *added])
    table(["Training", "Plain", "With the hook", "Added", "Time inside the hook"], rows)
