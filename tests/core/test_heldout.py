import numpy as np
import pytest
from pytest import approx
from scipy import sparse, stats

import formulas
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._corpus import terms
from tmr2._tables.rows import Rows, csr_of

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=80)
MODEL = tmr2.Fit(COUNTS[:40], THETA[:40], PHI, alpha=0.2)
UNSEEN = COUNTS[40:]


def halves(counts, seed):
    split = _core.split_tokens(Rows.of(sparse.csr_array(counts)), seed, Run(2))
    return [csr_of(half, counts.shape[1]).toarray() for half in split]


def test_halves_add_up_and_are_uniformly_random():
    observed, hidden = halves(np.tile([6, 1, 8], (20_000, 1)), seed=0)
    assert (observed + hidden == [6, 1, 8]).all()
    assert (observed.sum(axis=1) == 7).all()
    expected = stats.hypergeom(15, 6, 7).pmf(range(7)) * 20_000
    assert stats.chisquare(np.bincount(observed[:, 0].astype(int)), expected).pvalue > 1e-3


def test_scores_one_half_with_the_theta_of_the_other():
    observed, hidden = halves(UNSEEN, seed=5)
    predicted = formulas.infer(observed, PHI, 0.2) @ PHI
    score = tmr2.heldout_score(MODEL, UNSEEN, seed=5)
    assert score == approx(formulas.r2(hidden, predicted), abs=1e-9)
    assert score.standard_error == approx(formulas.standard_error(hidden, predicted), abs=1e-9)
    assert (score.kind, score.n_tokens) == ("heldout", hidden.sum())
    assert score != tmr2.heldout_score(MODEL, UNSEEN, seed=6)


@pytest.mark.parametrize("seed", [{}, {"seed": 5}])
def test_the_likelihood_is_of_the_same_halves(seed):
    observed, hidden = halves(UNSEEN, seed.get("seed", 0))
    phi = formulas.rows_to_one(PHI + 1e-6)
    predicted = formulas.infer(observed, phi, 0.2) @ phi
    model = tmr2.Fit(COUNTS[:40], THETA[:40], phi, alpha=0.2)
    found = tmr2.likelihood(model, iter(UNSEEN), heldout=True, **seed)
    assert found.log_likelihood == approx(formulas.log_likelihood(hidden, predicted), rel=1e-9)
    assert found.perplexity == approx(np.exp(-np.average(np.log(predicted), weights=hidden)))
    assert (found.kind, found.n_tokens) == ("heldout", hidden.sum())


def test_the_split_does_not_depend_on_batches_or_threads(monkeypatch):
    expected = tmr2.heldout_score(MODEL, UNSEEN, threads=1)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 7)
    assert tmr2.heldout_score(MODEL, iter(formulas.bags(UNSEEN)), threads=3) == expected


def test_training_documents_are_not_held_out():
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.heldout_score(MODEL, COUNTS[:40])


def test_refusals():
    with pytest.raises(tmr2.InputError, match="only integer counts"):
        tmr2.heldout_score(MODEL, UNSEEN / 3)
    with pytest.raises(tmr2.InputError, match="needs a corpus"):
        tmr2.heldout_score(MODEL, None)
    with pytest.raises(tmr2.InputError, match="needs a corpus"):
        tmr2.likelihood(MODEL, heldout=True)
