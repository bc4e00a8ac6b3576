"""How often a 95% interval covers the R², or the predictive gain, of the population."""

import itertools
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.decomposition import NMF

import tmr2
from fits import QUIET
from topics import PLAIN

N_CORPORA = 2000
# The number of corpora for the gain of each kind of model.
MODELS = {"NMF": 200, "clusters": 500, "true": 1000}
# The number of documents, and their lengths. Both have the same mean.
CORPORA = {
    "Poisson": (1500, lambda rng, size: rng.poisson(200, size)),
    "log-normal": (300, lambda rng, size: np.ceil(rng.lognormal(np.log(200) - 0.5, 1, size))),
}


class Population:
    def __init__(self, lengths: str, has_mixtures: bool = True) -> None:
        self._has_mixtures = has_mixtures
        self._truth, self._rng = tmr2.simulate(**PLAIN, seed=0), np.random.default_rng(0)
        self.n_documents, self._lengths = CORPORA[lengths]

    def draw(self, seed: int, size: int | None = None) -> tmr2.Fit:
        size, phi = size or self.n_documents, self._truth.phi
        theta = self._rng.dirichlet(self._truth.alpha, size)
        theta = theta if self._has_mixtures else np.eye(len(phi))[theta.argmax(axis=1)]
        counts = tmr2.sample(theta, phi, self._lengths(self._rng, size), seed=seed)
        return tmr2.Fit(counts, theta, phi)


def light() -> None:
    _coverage(Population("Poisson"))


def heavy() -> None:
    _coverage(Population("log-normal"))


def _coverage(population: Population) -> None:
    limit = tmr2.score(population.draw(N_CORPORA, 1_000_000))
    scores = [tmr2.diagnose(population.draw(seed)).score for seed in range(N_CORPORA)]
    covered = np.mean([low <= limit <= high for low, high in (s.interval for s in scores)])
    normal = np.mean([abs(score - limit) <= 1.96 * score.standard_error for score in scores])
    print(f"R² of a million documents: {limit:.4f}")
    print(f"Of {N_CORPORA:,} intervals, {covered:.1%} cover it; ± 1.96 errors cover {normal:.1%}.")


def gains() -> None:
    tasks = list(itertools.product(MODELS, CORPORA))
    with ProcessPoolExecutor() as pool:
        print(*pool.map(_gain_coverage, tasks), sep="\n")


def _gain_coverage(task: tuple[str, str]) -> str:
    """Score the true Φ by diagnose, and the other models by evaluate."""
    warnings.simplefilter("ignore")  # NMF need not converge
    model, lengths = task
    population = Population(lengths, has_mixtures=model != "clusters")
    true = population.draw(N_CORPORA)

    def cluster(counts: object, seed: int) -> tmr2.Fit:
        return tmr2.Fit.from_clusters(counts, (counts @ np.log(true.phi + 1e-9).T).argmax(axis=1))

    def score(counts: object) -> tmr2.Score:
        if model == "true":
            return tmr2.diagnose(true, counts, predictive=True, **QUIET).score
        method = cluster if model == "clusters" else NMF(len(true.phi), max_iter=100)
        return tmr2.evaluate(method, counts, **QUIET).score

    scores = [score(population.draw(seed).counts) for seed in range(MODELS[model])]
    targets = {"mean": np.mean([each.gain for each in scores])}
    if model == "true":
        many = population.draw(N_CORPORA + 1, 300_000).counts
        targets["limit"] = tmr2.predictive_score(true, many, **QUIET).gain
    lows, highs = np.transpose([each.gain_interval for each in scores])
    found = (
        f"{np.mean((lows <= target) & (target <= highs)):.1%} cover the {name}, {target:.4f}"
        for name, target in targets.items()
    )
    return f"{model}, {lengths}: of {len(scores)} intervals of the gain, {'; '.join(found)}."
