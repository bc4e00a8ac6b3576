"""The numbers behind the paper's figures."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import tomotopy

import tmr2
from corpora import Documents

# Figs. 2 to 5: what is varied, its label and its values.
GRIDS = {
    "n_topics": ("Number of topics", [20, 50, 100, 200]),
    "length": ("Mean document length", [50, 100, 250, 500, 1000]),
    "n_terms": ("Vocabulary size", [2000, 5000, 10_000, 25_000]),
    "n_documents": ("Number of documents", [1000, 2000, 5000, 10_000]),
}
FITTED_TOPICS = [10, 25, 50, 75, 100, 150, 200]


def true_models(varied: str, n_seeds: int) -> pd.DataFrame:
    """The true model's figures as one size varies, averaged over seeds."""
    rows = []
    for value in GRIDS[varied][1]:
        for seed in range(n_seeds):
            fit = tmr2.simulate(**{varied: value}, seed=seed)
            score, mcfadden = tmr2.score(fit), tmr2.likelihood(fit).mcfadden_r2
            rows.append([value, score.r2, mcfadden, score.ceiling, score.normalized_r2])
    columns = [varied, "r2", "mcfadden_r2", "ceiling", "normalized_r2"]
    return pd.DataFrame(rows, columns=columns).groupby(varied).mean()


def fit_lda(documents: Documents, iterations: int, k: int) -> list[float]:
    model = tomotopy.LDAModel(k=k, alpha=0.1, eta=0.01, seed=0)
    model.optim_interval = 0  # the paper holds α fixed
    for words in documents:
        model.add_doc(words)
    model.train(iterations, workers=1)
    score = tmr2.score(model, progress=False)
    return [score.r2, tmr2.likelihood(model, progress=False).log_likelihood, score.ceiling]


def fitted_models(documents: Documents, iterations: int) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(fit_lda, documents, iterations), FITTED_TOPICS))
    index = pd.Index(FITTED_TOPICS, name="n_topics")
    return pd.DataFrame(rows, index, ["r2", "log_likelihood", "ceiling"])


def term_frequencies(n_corpora: int) -> pd.DataFrame:
    """β, and each term's share of one corpus and of many, by rank."""
    totals = np.array([tmr2.simulate(seed=seed).counts.sum(axis=0) for seed in range(n_corpora)])
    shares = {
        "beta": tmr2.zipf_prior(totals.shape[1], total=1),
        "one": totals[0] / totals[0].sum(),
        "many": totals.sum(axis=0) / totals.sum(),
    }
    return pd.DataFrame(shares, pd.RangeIndex(1, totals.shape[1] + 1, name="rank"))


def points() -> tuple[np.ndarray, np.ndarray]:
    """Observed and fitted points in the plane for Fig. 1, whose own data are not published."""
    rng = np.random.default_rng(0)
    fitted = rng.uniform(-1, 1, (12, 2))
    return fitted + rng.normal(0, 0.23, fitted.shape), fitted
