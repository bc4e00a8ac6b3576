"""``simulate`` and ``likelihood`` against NumPy, at the paper's defaults."""

from collections.abc import Callable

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


def by_entries(fit: tmr2.Fit, entries: sparse.coo_array, size: int = 4096) -> np.ndarray:
    """The probability of each observed entry, in chunks of entries that stay in cache."""
    by_term = np.ascontiguousarray(fit.phi.T)
    chunks = (slice(start, start + size) for start in range(0, entries.nnz, size))
    return np.concatenate(
        [np.einsum("ik,ik->i", fit.theta[entries.row[c]], by_term[entries.col[c]]) for c in chunks]
    )


def by_rows(fit: tmr2.Fit, entries: sparse.coo_array, size: int = 128) -> np.ndarray:
    """The same from dense chunks of ΘΦ, which BLAS makes fast for a small vocabulary."""
    found, indptr = [], fit.counts.indptr
    for start in range(0, len(fit.theta), size):
        chunk = slice(indptr[start], indptr[min(start + size, len(fit.theta))])
        dense = fit.theta[start : start + size] @ fit.phi
        found.append(dense[entries.row[chunk] - start, entries.col[chunk]])
    return np.concatenate(found)


def numpy_likelihood(fit: tmr2.Fit, probabilities: Callable[..., np.ndarray]) -> float:
    """McFadden's R², unvalidated."""
    entries = fit.counts.tocoo()
    lengths, totals = fit.counts.sum(axis=1), fit.counts.sum(axis=0)
    coefficients = special.gammaln(lengths + 1).sum() - special.gammaln(entries.data + 1).sum()
    full = coefficients + entries.data @ np.log(probabilities(fit, entries))
    return 1 - full / (coefficients + special.xlogy(totals, totals / totals.sum()).sum())


def row(name: str, theirs: float, ours: float, work: float, unit: str) -> list[str]:
    return [
        name,
        ms(theirs),
        ms(ours),
        f"{theirs / ours:.1f}",
        f"{work / ours / 1e9:.2g} G {unit}/s",
    ]


def likelihood_rows(n_documents: int) -> list[list[str]]:
    fit = tmr2.simulate(n_documents=n_documents, seed=0)
    (*theirs, ours), (*expected, found) = race(
        lambda: numpy_likelihood(fit, by_entries),
        lambda: numpy_likelihood(fit, by_rows),
        lambda: tmr2.likelihood(fit, threads=THREADS),
        rounds=11,
    )
    np.testing.assert_allclose(expected, found.mcfadden_r2, rtol=1e-9)
    name = f"`likelihood`, {n_documents:,} documents; NumPy in chunks of"
    return [
        row(f"{name} {chunks}", seconds, ours, fit.counts.nnz * len(fit.phi), "multiply-adds")
        for chunks, seconds in zip(("entries", "dense rows"), theirs, strict=True)
    ]


def speed() -> None:
    (theirs, ours), (_, fit) = race(
        numpy_simulate, lambda: tmr2.simulate(seed=0, threads=THREADS), rounds=11
    )
    rows = [row("`simulate`", theirs, ours, fit.counts.sum(), "tokens")]
    rows += likelihood_rows(2000) + likelihood_rows(20_000)
    table(["Call", "NumPy", "tmr2", "Ratio", "Rate"], rows)
