"""``score`` on arrays against SciPy, and ``diagnose`` against ``score``."""

import statistics
from functools import partial

import numpy as np
from scipy import sparse

import tmr2
from harness import THREADS, ms, race, scipy_r2, table
from models import gibbs_arrays

# Documents, terms, topics and mean length.
SHAPES = [
    (2_000, 5_000, 50, 500),
    (70_676, 20_926, 100, 70),
    (100_000, 50_000, 100, 300),
    (20_000, 50_000, 500, 300),
    (1_000_000, 30_000, 20, 12),
]

Arrays = tuple[sparse.csr_array, np.ndarray, np.ndarray]


def make(n_documents: int, n_terms: int, n_topics: int, length: int) -> Arrays:
    """Words that follow Zipf's law under shuffled ids, as in real text, with dense Θ and Φ."""
    rng = np.random.default_rng(0)
    frequencies = rng.permutation(tmr2.zipf_prior(n_terms, total=1))
    lengths = rng.poisson(length, n_documents)
    counts = tmr2.sample(np.ones((n_documents, 1)), frequencies[None], lengths, seed=0)
    phi = frequencies * rng.uniform(0.5, 1.5, (n_topics, n_terms))
    theta = rng.dirichlet(np.ones(n_topics), n_documents)
    return counts.astype(np.float64), theta, phi / phi.sum(axis=1, keepdims=True)


def simulated(n_documents: int, n_terms: int, n_topics: int, length: int) -> Arrays:
    sizes = {"n_documents": n_documents, "n_terms": n_terms, "n_topics": n_topics}
    fit = tmr2.simulate(**sizes, length=length, seed=0)
    return fit.counts.astype(np.float64), fit.theta, fit.phi


def against_scipy(arrays: Arrays) -> tuple[float, list[str]]:
    (theirs, ours), (expected, found) = race(
        lambda: scipy_r2(*arrays), lambda: tmr2.score(tmr2.Fit(*arrays), threads=THREADS), rounds=5
    )
    assert abs(found - expected) < 1e-9
    return theirs / ours, [ms(theirs), ms(ours), f"{theirs / ours:.1f}"]


def shapes() -> None:
    for title, draw in (("Simulated", simulated), ("Dense", make)):
        ratios, cells = zip(*(against_scipy(draw(*shape)) for shape in SHAPES), strict=True)
        rows = [[name_of(shape), *row] for shape, row in zip(SHAPES, cells, strict=True)]
        mean = ["Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}"]
        table([title, "SciPy", "tmr2", "Ratio"], [*rows, mean])


def gibbs() -> None:
    cases = [(k, False, "AP") for k in (50, 200, 500)]
    cases += [(500, True, "AP"), (200, False, "BBC"), (200, True, "BBC")]
    rows = (
        [name, k, "Learnt" if learns else "Fixed", *against_scipy(gibbs_arrays(k, learns, name))[1]]
        for k, learns, name in cases
    )
    table(["Corpus", "Topics", "α", "SciPy", "tmr2", "Ratio"], rows)


def diagnose() -> None:
    cases = {
        f"Dense, {name_of(SHAPES[1])}": lambda: make(*SHAPES[1]),
        f"Simulated, {name_of(SHAPES[1])}": lambda: simulated(*SHAPES[1]),
        "Gibbs LDA, 50 topics": lambda: gibbs_arrays(50, False),
        "Gibbs LDA, 500 topics": lambda: gibbs_arrays(500, False),
    }
    rows = []
    for name, arrays in cases.items():
        fit = tmr2.Fit(*arrays())
        calls = (partial(call, fit, threads=THREADS) for call in (tmr2.score, tmr2.diagnose))
        (once, whole), _ = race(*calls, rounds=5)
        rows.append([name, ms(once), ms(whole), f"{whole / once:.1f}"])
    table(["Arrays", "`score`", "`diagnose`", "In scores"], rows)


def name_of(shape: tuple[int, int, int, int]) -> str:
    return "{:,} × {:,}, {}, {}".format(*shape)
