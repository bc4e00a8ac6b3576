"""``score`` on arrays against SciPy, and partial R² against ``score``."""

import statistics

import numpy as np
from scipy import sparse

import tmr2
from harness import THREADS, ms, race, scipy_r2, table
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._data.rows import Rows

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


def compare(shape: tuple[int, int, int, int]) -> tuple[float, list[str]]:
    n_documents, n_terms, n_topics, length = shape
    arrays = make(*shape)
    (theirs, ours), (expected, found) = race(
        lambda: scipy_r2(*arrays), lambda: tmr2.score(tmr2.Fit(*arrays), threads=THREADS)
    )
    assert abs(found - expected) < 1e-9
    gathered = arrays[0].nnz * n_topics
    multiply_adds = gathered + (n_documents + n_terms) * n_topics * (n_topics + 1) / 2
    return theirs / ours, [
        f"{n_documents:,} × {n_terms:,}, {n_topics}, {length}",
        ms(theirs),
        ms(ours),
        f"{theirs / ours:.1f}",
        f"{multiply_adds / ours / 1e9:.0f}",
        f"{8 * gathered / ours / 1e9:.0f}",
    ]


def score() -> None:
    ratios, rows = zip(*map(compare, SHAPES), strict=True)
    header = ["Documents × terms, topics, length", "SciPy", "tmr2", "Ratio"]
    mean = ["Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}", "", ""]
    table([*header, "G multiply-adds/s", "GB/s of Φ gathered"], [*rows, mean])


def partial_r2() -> None:
    counts, theta, phi = make(*SHAPES[1])
    run = Run.of(THREADS)
    (once, partial, whole), _ = race(
        lambda: tmr2.score(tmr2.Fit(counts, theta, phi), threads=THREADS),
        lambda: _core.Topics(phi, run).residuals(Rows.of(counts), theta, run),
        lambda: tmr2.diagnose(tmr2.Fit(counts, theta, phi), threads=THREADS),
    )
    rows = [("`score`", once), ("Partial R² of all 100 topics", partial), ("`diagnose`", whole)]
    table(
        ["Call", "Time", "In scores"],
        [(name, ms(seconds), f"{seconds / once:.1f}") for name, seconds in rows],
    )
