import pickle

import numpy as np
import pytest
from pytest import approx

import formulas
import noted
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._metrics.intervals import intervals


def simulated(lengths):
    sizes = {"n_documents": len(lengths), "n_terms": 200, "n_topics": 5}
    return tmr2.simulate(**sizes, length=np.ceil(lengths), seed=0)


def expected_interval(fit, **settings):
    r = formulas.squared_errors(fit.counts, fit.theta @ fit.phi).sum(axis=1)
    t = formulas.squared_spread(fit.counts).sum(axis=1)
    return np.minimum(1 - formulas.ratio_interval(r, t, **settings)[::-1], 1)


def test_light_tails_get_the_normal_interval():
    fit = simulated(np.full(1000, 100))
    score = tmr2.diagnose(fit).score
    assert score.interval == approx(expected_interval(fit), abs=1e-8)
    assert not score.notes


@pytest.mark.slow
@pytest.mark.parametrize(("n_documents", "sigma"), [(40, 0.8), (300, 1), (5000, 1.3)])
def test_heavy_tails_get_the_studentised_bootstrap_and_a_note(n_documents, sigma):
    fit = simulated(np.random.default_rng(0).lognormal(4, sigma, n_documents))
    score = tmr2.diagnose(fit).score
    expected = expected_interval(fit, n_resamples=8000)
    # Two sets of resamples differ by this much, and the normal interval by more.
    chance = 0.08 * np.ptp(expected)
    assert score.interval == approx(expected, abs=chance)
    assert score + np.array([-1.96, 1.96]) * score.standard_error != approx(expected, abs=chance)
    assert noted.has(score, "narrow-interval")
    assert pickle.loads(pickle.dumps(score)).interval == score.interval
    backwards = tmr2.Fit(fit.counts[::-1], fit.theta[::-1], fit.phi)
    assert tmr2.diagnose(backwards).score.interval == approx(score.interval, abs=1e-10)


def test_two_documents_bound_nothing():
    assert tmr2.diagnose(simulated([50, 90])).score.interval == (-np.inf, 1)


@pytest.mark.parametrize("size", [2, 3, 5, 9, 17, 60])
@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
def test_the_bootstrap_of_many_groups_equals_the_dense_one_of_each(size, instruction_set):
    rng = np.random.default_rng(size)
    t = -np.sort(-rng.lognormal(0, 1.5, (40, size)))
    r = t * rng.normal(0.5, 0.2, t.shape)
    found = intervals(r, t, Run(1, instruction_set=instruction_set))
    assert np.array_equal(found, intervals(r, t, Run(3, instruction_set=instruction_set)))
    draws = np.random.default_rng(0).integers(size, size=(2000, size))
    for group in (0, 39):
        expected = formulas.bootstrap_interval(r[group], t[group], draws)
        assert found[group] == approx(expected, rel=1e-9)
