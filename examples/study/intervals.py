"""How often the 95% interval covers the R² of the population."""

from collections.abc import Callable

import numpy as np

import tmr2
from topics import PLAIN

N_CORPORA = 2000


def light() -> None:
    _coverage(1500, lambda rng, size: rng.poisson(200, size))


def heavy() -> None:
    # The same mean length.
    _coverage(300, lambda rng, size: np.ceil(rng.lognormal(np.log(200) - 0.5, 1, size)))


def _coverage(n_documents: int, lengths: Callable[[np.random.Generator, int], np.ndarray]) -> None:
    truth, rng = tmr2.simulate(**PLAIN, seed=0), np.random.default_rng(0)

    def draw(size: int, seed: int) -> tmr2.Fit:
        theta = rng.dirichlet(truth.alpha, size)
        counts = tmr2.sample(theta, truth.phi, lengths(rng, size), seed=seed)
        return tmr2.Fit(counts, theta, truth.phi)

    limit = tmr2.score(draw(1_000_000, seed=N_CORPORA))
    scores = [tmr2.diagnose(draw(n_documents, seed)).score for seed in range(N_CORPORA)]
    covered = np.mean([low <= limit <= high for low, high in (s.interval for s in scores)])
    normal = np.mean([abs(score - limit) <= 1.96 * score.standard_error for score in scores])
    print(f"R² of a million documents: {limit:.4f}")
    print(f"Of {N_CORPORA:,} intervals, {covered:.1%} cover it; ± 1.96 errors cover {normal:.1%}.")
