"""``simulate`` and ``likelihood`` against NumPy, at the paper's defaults."""

import numpy as np
from scipy import sparse, special

import tmr2
from harness import THREADS, ms, race, table


def numpy_simulate() -> sparse.csr_array:
    """A multinomial over topics for each document, then one ``searchsorted`` for each topic."""
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(tmr2.zipf_prior(5000), 50)
    theta = rng.dirichlet(np.full(50, 0.1), 2000)
    by_topic = rng.multinomial(rng.poisson(500, 2000), theta)
    rows, columns = [], []
    for tokens, cumulative in zip(by_topic.T, phi.cumsum(axis=1), strict=True):
        rows.append(np.repeat(np.arange(2000, dtype=np.int32), tokens))
        columns.append(cumulative.searchsorted(rng.random(tokens.sum()) * cumulative[-1]))
    entries = np.concatenate(rows), np.concatenate(columns).astype(np.int32)
    return sparse.csr_array((np.ones(len(entries[0]), np.int64), entries), shape=(2000, 5000))


def numpy_likelihood(fit: tmr2.Fit, chunk: int = 4096) -> float:
    """McFadden's R² from the observed entries alone, in chunks that stay in cache."""
    entries, by_term = fit.counts.tocoo(), np.ascontiguousarray(fit.phi.T)
    lengths, totals = fit.counts.sum(axis=1), fit.counts.sum(axis=0)
    coefficients = special.gammaln(lengths + 1).sum() - special.gammaln(entries.data + 1).sum()
    full = coefficients
    for start in range(0, entries.nnz, chunk):
        part = slice(start, start + chunk)
        p = np.einsum("ik,ik->i", fit.theta[entries.row[part]], by_term[entries.col[part]])
        full += entries.data[part] @ np.log(p)
    return 1 - full / (coefficients + special.xlogy(totals, totals / totals.sum()).sum())


def speed() -> None:
    fit = tmr2.simulate(seed=0)
    drawn, _ = race(numpy_simulate, lambda: tmr2.simulate(seed=0, threads=THREADS), rounds=15)
    scored, (expected, found) = race(
        lambda: numpy_likelihood(fit), lambda: tmr2.likelihood(fit, threads=THREADS), rounds=15
    )
    assert abs(found.mcfadden_r2 - expected) < 1e-9
    work = {
        "`simulate`": (drawn, fit.counts.sum(), "tokens"),
        "`likelihood`": (scored, fit.counts.nnz, "entries"),
    }
    table(
        ["Call", "NumPy", "tmr2", "Ratio", "Rate"],
        (
            [name, ms(theirs), ms(ours), f"{theirs / ours:.1f}", f"{n / ours / 1e6:.0f} M {unit}/s"]
            for name, ((theirs, ours), n, unit) in work.items()
        ),
    )
