"""Checks on simulated corpora that `sweep` finds the true K and that the interval covers."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import tomotopy

import tmr2

SIZES = {"n_documents": 1500, "n_terms": 2000, "n_topics": 20, "length": 200}
GRID = [5, 10, 20, 40, 80]


def train(k: int, documents: list[list[str]], seed: int) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=k, seed=seed)
    for words in documents:
        model.add_doc(words)
    model.train(500, workers=1)
    return model


def choose_k(seed: int) -> tmr2.Sweep:
    counts = tmr2.simulate(**SIZES, seed=seed).counts.toarray()
    documents = [np.repeat(np.arange(len(row)), row).astype(str).tolist() for row in counts]
    return tmr2.sweep(train, documents, GRID, restarts=3, seed=seed, threads=1, progress=False)


def coverage(n_corpora: int) -> None:
    truth = tmr2.simulate(**SIZES, seed=0)
    rng = np.random.default_rng(0)

    def draw(n_documents: int, seed: int) -> tmr2.Fit:
        theta = rng.dirichlet(truth.alpha, n_documents)
        lengths = rng.poisson(SIZES["length"], n_documents)
        return tmr2.Fit(tmr2.sample(theta, truth.phi, lengths, seed=seed), theta, truth.phi)

    limit = tmr2.score(draw(1_000_000, seed=n_corpora))
    scores = [tmr2.diagnose(draw(SIZES["n_documents"], seed)).score for seed in range(n_corpora)]
    n_covered = sum(low <= limit <= high for low, high in (score.interval for score in scores))
    print(f"R² of a million documents: {limit:.4f}")
    print(f"Intervals that cover it: {n_covered} of {n_corpora}, {n_covered / n_corpora:.1%}")
    print(f"Mean standard error: {np.mean([score.standard_error for score in scores]):.4f}")
    print(f"Standard deviation of R²: {np.std(scores, ddof=1):.4f}\n")


if __name__ == "__main__":
    coverage(2000)
    with ProcessPoolExecutor() as pool:
        sweeps = list(pool.map(choose_k, range(10)))
    print("Recommended by sweep:", *(sweep.recommended for sweep in sweeps))
    print("Best in-sample R²:   ", *(sweep.table["r2"].idxmax() for sweep in sweeps))
    means = sum(sweep.table[["r2", "heldout_r2", "standard_error"]] for sweep in sweeps) / len(
        sweeps
    )
    print(f"\nMeans over the seeds\n{means.round(4)}")
