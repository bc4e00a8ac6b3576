"""Whole calls on real models of the AP corpus, and what the training hooks add."""

import copy
import time
from functools import partial

import numpy as np
from gensim.models import LdaModel, Nmf
from sklearn.decomposition import NMF, LatentDirichletAllocation

import tmr2
from harness import THREADS, ms, race, scipy_r2, table
from models import N_TOPICS, ap, bags_of, bbc, tokens, train_gensim, untrained_tomotopy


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


def gensim_nmf() -> None:
    """Time the solvers on simulated documents, because AP has too few terms."""
    counts = tmr2.simulate(
        n_documents=5000, n_terms=30_000, n_topics=100, length=150, seed=0
    ).counts
    bags, columns = bags_of(counts), counts.T.astype(np.float64)
    model = Nmf(bags, 100, {term: str(term) for term in range(30_000)}, random_state=0)
    (theirs, ours), _ = race(
        lambda: copy.copy(model)._solveproj(columns, model._W, v_max=np.inf),
        lambda: tmr2.score(model, bags, threads=THREADS),
    )
    table(
        ["Batched solve", "`score`", "Time ratio"], [[ms(theirs), ms(ours), f"{ours / theirs:.1f}"]]
    )


def tomotopy_inference() -> None:
    """Time a model that was trained on every other article of BBC, on the remaining articles."""
    model, unseen = untrained_tomotopy(N_TOPICS, bbc()[::2]), bbc()[1::2]
    model.train(200, workers=THREADS)
    score = partial(tmr2.score, model, unseen, threads=THREADS)
    calls = {
        f"`infer` on {THREADS} workers": lambda: model.infer(
            list(map(model.make_doc, unseen)), workers=THREADS
        ),
        "`score`": score,
        '`score` with `inference="toolkit"`': partial(score, inference="toolkit"),
    }
    times, (_, *scores) = race(*calls.values(), rounds=5)
    found = zip(calls, times, ["", *(f"{r2:.3f}" for r2 in scores)], strict=True)
    rows = [[name, ms(seconds), f"{times[0] / seconds:.1f}", r2] for name, seconds, r2 in found]
    table(["Call", "Time", "Ratio", "R²"], rows)


def predictive() -> None:
    """Time models that were trained on every other article, on the remaining articles."""
    counts, bags, terms = ap()
    gensim = LdaModel(bags[::2], N_TOPICS, terms, passes=5, eval_every=None, random_state=0)
    lda = LatentDirichletAllocation(N_TOPICS, max_iter=5, random_state=0).fit(counts[::2])
    nmf = NMF(N_TOPICS, init="nndsvda", max_iter=500, random_state=0).fit(counts[::2])
    contests = {
        "gensim, on bags": (gensim, bags[1::2]),
        "gensim, on a matrix": (gensim, counts[1::2]),
        "scikit-learn's LDA": (lda, counts[1::2]),
        "scikit-learn's NMF": (nmf, counts[1::2]),
    }
    for k in (N_TOPICS, 400):
        gibbs = untrained_tomotopy(k, tokens()[::2])
        gibbs.train(200, workers=THREADS)
        fit = tmr2.extract(gibbs)
        matrix = tmr2.extract(fit, tokens()[1::2]).counts
        contests[f"A `Fit` of Gibbs LDA, {k} topics"] = fit, matrix
    rows = []
    for name, arguments in contests.items():
        measures = tmr2.score, tmr2.predictive_score
        keywords = {"threads": THREADS, "tfidf": False if arguments[0] is nmf else None}
        (plain, ours), _ = race(*(partial(f, *arguments, **keywords) for f in measures))
        rows.append([name, ms(plain), ms(ours), f"{ours / plain:.1f}"])
    table(["Model", "`score`", "`predictive_score`", "In scores"], rows)


def hooks() -> None:
    _, bags, _ = ap()

    def train_tomotopy(callback: object) -> None:
        model = untrained_tomotopy(N_TOPICS, tokens())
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
