"""Seeded statistical tests of the sampler, and the paper's simulations."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import formulas
import tmr2


def test_a_seed_gives_one_corpus_for_any_threads():
    first, *others = (tmr2.simulate(seed=3, threads=threads) for threads in (1, 2, 5))
    for other in others:
        assert (first.counts != other.counts).nnz == 0
        np.testing.assert_array_equal(first.theta, other.theta)
        np.testing.assert_array_equal(first.phi, other.phi)
    assert first.counts.has_canonical_format
    assert tmr2.score(first) != tmr2.score(tmr2.simulate(seed=4))
    assert tmr2.score(tmr2.simulate()) != tmr2.score(tmr2.simulate())


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.1, 1, 50])
def test_dirichlet_moments(shape):
    n, alpha = 100_000, shape * np.array([1.0, 2, 3, 4])
    theta = tmr2.simulate(n_documents=n, n_terms=2, n_topics=4, length=1, alpha=alpha, seed=0).theta
    assert theta.min() >= 0
    assert theta.sum(axis=1) == approx(1, abs=1e-14)
    moment = lambda power: special.poch(alpha, power) / special.poch(alpha.sum(), power)  # noqa: E731
    for power in (1, 2):
        error = np.sqrt((moment(2 * power) - moment(power) ** 2) / n)
        assert (np.abs((theta**power).mean(axis=0) - moment(power)) < 4 * error).all()


@pytest.mark.parametrize("shape", [0.05, 2])
def test_topics_have_beta_marginals(shape):
    phi = tmr2.simulate(n_documents=1, n_terms=20, n_topics=20_000, beta=shape, seed=0).phi
    assert stats.kstest(phi[:, 0], stats.beta(shape, 19 * shape).cdf).pvalue > 1e-3


def test_tiny_beta_leaves_no_zero_row():
    assert tmr2.simulate(n_documents=5, beta=1e-6, seed=0).phi.sum(axis=1) == approx(1, abs=1e-12)


@pytest.mark.parametrize("mean", [0.5, 8, 300])
def test_poisson_lengths(mean):
    fit = tmr2.simulate(n_documents=20_000, n_terms=5, n_topics=2, length=mean, seed=0)
    lengths = fit.counts.sum(axis=1)
    edges = np.unique(stats.poisson.ppf(np.linspace(0.02, 0.98, 15), mean))
    observed = np.bincount(np.searchsorted(edges, lengths))
    expected = np.diff(stats.poisson.cdf(edges, mean), prepend=0, append=1) * len(lengths)
    assert stats.chisquare(observed, expected).pvalue > 1e-3


def test_given_lengths_are_kept():
    fit = tmr2.simulate(n_documents=4, n_terms=9000, length=[0, 1, 257, 5000], seed=0)
    assert fit.counts.sum(axis=1).tolist() == [0, 1, 257, 5000]


def test_counts_follow_theta_phi():
    rng = np.random.default_rng(0)
    theta, phi = rng.dirichlet(np.ones(4), 30), rng.dirichlet(np.ones(70), 4)
    phi[:, ::7] = 0
    phi, lengths = formulas.rows_to_one(phi), rng.integers(20_000, 50_000, 30)
    counts = tmr2.sample(theta, phi, lengths, seed=0).toarray()
    expected = lengths[:, None] * theta @ phi
    assert not counts[:, ::7].any()
    possible = expected > 0
    pvalue = stats.chisquare(counts[possible], expected[possible], ddof=29).pvalue
    assert 1e-3 < pvalue < 1 - 1e-3


@pytest.mark.parametrize(("concentration", "length"), [(0.5, 12), (40, 12), (40, 600)])
def test_repeating_words_are_dirichlet_multinomial(concentration, length):
    theta, phi = np.tile([0.25, 0.75], (40_000, 1)), np.array([[0.6, 0.4, 0], [0.2, 0.1, 0.7]])
    counts, again = (
        tmr2.sample(theta, phi, length, concentration=concentration, seed=0, threads=threads)
        for threads in (1, 3)
    )
    assert (counts != again).nnz == 0
    law = stats.betabinom(length, 0.3 * concentration, 0.7 * concentration)
    edges = np.setdiff1d(law.ppf(np.linspace(0.02, 0.98, 15)), [length])
    observed = np.bincount(np.searchsorted(edges, counts.toarray()[:, 0]))
    expected = np.diff(law.cdf(edges), prepend=0, append=1) * len(theta)
    assert stats.chisquare(observed, expected).pvalue > 1e-3


def test_concentration_changes_only_the_repeats():
    plain, vast, tiny = (
        tmr2.simulate(n_documents=50, concentration=c, seed=0) for c in (None, 1e300, 1e-100)
    )
    assert (plain.counts != vast.counts).nnz == 0
    np.testing.assert_array_equal(tiny.counts.max(axis=1).toarray().ravel(), plain.counts.sum(1))
    np.testing.assert_array_equal(tiny.theta, plain.theta)


def test_zipf_prior():
    assert tmr2.zipf_prior(3, total=11) == approx([6, 3, 2])
    assert tmr2.zipf_prior(2, exponent=2) == approx([0.016, 0.004])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_documents": 10**12}, "GB of memory"),
        ({"n_terms": 10**12}, "GB of memory"),
        ({"n_topics": 10**12}, "GB of memory"),
        ({"n_documents": 10**7, "n_terms": 10**6, "length": 10**6, "n_topics": 1}, "GB of memory"),
        ({"length": 1e15}, "length"),
        ({"length": [1, 2]}, "one length for each"),
        ({"n_documents": 2, "length": [1, 2.5]}, "length, row 1"),
        ({"n_topics": 0}, "n_topics"),
        ({"alpha": 0}, "alpha"),
        ({"beta": [1, 2]}, "beta"),
        ({"concentration": 0}, "concentration"),
        ({"concentration": float("nan")}, "concentration"),
        ({"seed": -1}, "seed"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.simulate(**arguments)


def test_sample_checks_theta_and_phi():
    with pytest.raises(tmr2.InputError, match="theta, row 1: is all zero"):
        tmr2.sample([[1, 0], [0, 0]], np.eye(2), 5)
    with pytest.raises(tmr2.InputError, match="phi, row 1: is all zero"):
        tmr2.sample(np.eye(2), [[1, 0], [0, 0]], 5)


# Jones (2019), Figs. 2 to 4: each value is one random draw, and draws differ by about 0.01.
@pytest.mark.parametrize(
    ("sizes", "r2", "mcfadden_r2"),
    [
        ({"n_topics": 20}, 0.616, 0.340),
        ({"n_topics": 200}, 0.625, 0.476),
        ({"length": 50}, 0.148, 0.217),
        ({"length": 1000}, 0.762, 0.498),
        ({"n_terms": 2000}, 0.794, 0.516),
        ({"n_terms": 25_000}, 0.248, 0.258),
    ],
    ids=str,
)
def test_the_figures_of_the_paper(sizes, r2, mcfadden_r2):
    fits = [tmr2.simulate(**sizes, seed=seed) for seed in range(5)]
    assert np.mean([tmr2.score(fit) for fit in fits]) == approx(r2, abs=0.02)
    assert np.mean([tmr2.likelihood(fit).mcfadden_r2 for fit in fits]) == approx(
        mcfadden_r2, abs=0.02
    )


@pytest.mark.slow
@pytest.mark.parametrize("row", range(17))
def test_published_simulations(shared, row):
    published = pd.read_csv(shared / "published_simulations.csv").iloc[row]
    sizes = {name: int(published[name]) for name in ("n_topics", "n_documents", "n_terms")}
    fits = [tmr2.simulate(**sizes, length=published["mean_length"], seed=seed) for seed in range(5)]
    scores = list(map(tmr2.score, fits))
    assert np.mean(scores) == approx(published["r2"], abs=0.03)
    expected = 1 if published["mean_length"] >= 60 else np.nan
    assert np.mean([s.normalized_r2 for s in scores]) == approx(expected, abs=0.05, nan_ok=True)
    mcfadden = np.mean([tmr2.likelihood(fit).mcfadden_r2 for fit in fits])
    assert mcfadden == approx(published["mcfadden_r2"], abs=0.03)
