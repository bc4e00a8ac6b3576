import pickle

import numpy as np
import pytest
from pytest import approx

import reference
import tmr2


def simulated(lengths):
    sizes = {"n_documents": len(lengths), "n_terms": 200, "n_topics": 5}
    return tmr2.simulate(**sizes, length=np.ceil(lengths), seed=0)


def expected_interval(fit, **settings):
    r = reference.squared_errors(fit.counts, fit.theta @ fit.phi).sum(axis=1)
    t = reference.squared_spread(fit.counts).sum(axis=1)
    return np.minimum(1 - reference.ratio_interval(r, t, **settings)[::-1], 1)


def test_light_tails_get_the_normal_interval():
    fit = simulated(np.full(1000, 100))
    score = tmr2.diagnose(fit).score
    assert score.interval == approx(expected_interval(fit), abs=1e-8)
    assert not score.notes


@pytest.mark.parametrize(("n_documents", "sigma"), [(40, 0.8), (300, 1), (5000, 1.3)])
def test_heavy_tails_get_the_studentised_bootstrap_and_a_note(n_documents, sigma):
    fit = simulated(np.random.default_rng(0).lognormal(4, sigma, n_documents))
    score = tmr2.diagnose(fit).score
    expected = expected_interval(fit, n_resamples=8000)
    # Two sets of resamples differ by this much, and the normal interval by more.
    chance = 0.08 * np.ptp(expected)
    assert score.interval == approx(expected, abs=chance)
    assert score + np.array([-1.96, 1.96]) * score.standard_error != approx(expected, abs=chance)
    assert "too narrow" in score.notes[0]
    assert pickle.loads(pickle.dumps(score)).interval == score.interval
    backwards = tmr2.Fit(fit.counts[::-1], fit.theta[::-1], fit.phi)
    assert tmr2.diagnose(backwards).score.interval == approx(score.interval, abs=1e-10)


def test_two_documents_bound_nothing():
    assert tmr2.diagnose(simulated([50, 90])).score.interval == (-np.inf, 1)
