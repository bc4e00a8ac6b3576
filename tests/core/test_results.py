"""Scores as values, and the pickles that must keep opening."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import formulas
import tmr2

FIT = tmr2.Fit(*formulas.random_arrays(length=70))
STORED = Path(__file__).parent / "stored"


def test_a_score_is_an_immutable_float():
    score = tmr2.score(FIT)
    assert isinstance(score, float)
    assert f"{score:.2f}" == f"{score.r2:.2f}"
    assert sorted([1.0, score, 0.0])[1] is score
    assert (score.standard_error, score.interval) == (None, None)
    position = (score - score.baseline) / (score.ceiling - score.baseline)
    assert score.normalized_r2 == approx(position)
    with pytest.raises(AttributeError):
        score.baseline = 0


def test_a_score_explains_itself():
    score = tmr2.diagnose(FIT).score
    assert json.loads(json.dumps(score.to_dict()))["n_tokens"] == FIT.counts.sum()
    for figure in (score, score.baseline, *score.interval):
        assert f"{figure:.3f}" in score.summary()
        assert f"{figure:.4f}" in score._repr_html_()
    assert score.gain == approx(1 - (1 - score) / (1 - score.baseline))
    assert f"remove {score.gain:.1%}" in score.summary()
    assert f"gain={score.gain:.4f}" in repr(score)


def test_no_display_has_the_ceiling():
    found = tmr2.diagnose(FIT)
    score, shown = found.score, [found.methods(), found._repr_html_(), repr(found)]
    for text in (*shown, score.summary(), repr(score), score._repr_html_()):
        assert "ceiling" not in text
        assert f"{score.ceiling:.3f}"[:-1] not in text


@pytest.mark.parametrize(("length", "has_one"), [(59, False), (60, True)])
def test_short_documents_have_no_ceiling(length, has_one):
    counts = np.random.default_rng(0).multinomial(length, FIT.theta @ FIT.phi)
    score = tmr2.score(tmr2.Fit(counts, FIT.theta, FIT.phi))
    assert np.isfinite([score.ceiling, score.normalized_r2]).tolist() == [has_one] * 2


def test_a_ceiling_below_an_honest_prediction_is_withdrawn():
    # Each document has 70 different words of its topic's 80, and one twice.
    rng, theta = np.random.default_rng(0), np.eye(4).repeat(25, axis=0)
    words = rng.permuted(np.tile([2] + [1] * 69 + [0] * 10, (100, 1)), axis=1)
    counts, phi = (
        np.einsum("dk,dv->dkv", theta, words).reshape(100, -1),
        np.eye(4).repeat(80, 1) / 80,
    )
    model = tmr2.Fit(counts[::2], theta[::2], phi)
    score = tmr2.predictive_score(model, counts[1::2])
    assert score > formulas.ceiling(counts[1::2])
    assert np.isnan([score.ceiling, score.normalized_r2]).all()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_results_survive_pickling(protocol):
    for result in (tmr2.score(FIT), tmr2.likelihood(FIT)):
        assert pickle.loads(pickle.dumps(result, protocol)).to_dict() == result.to_dict()
        assert copy.deepcopy(result).to_dict() == result.to_dict()
    assert tmr2.score(pickle.loads(pickle.dumps(FIT, protocol))) == tmr2.score(FIT)


def test_format_1_still_opens():
    score, likelihood = pickle.loads((STORED / "results-1.pickle").read_bytes())
    assert (score, score.ss_total, score.n_tokens, score.kind) == (0.75, 4, 8, "stored")
    assert likelihood.n_tokens == 8
    assert "0.750" in score.summary()


@pytest.mark.parametrize(("version", "message"), [(99, "Upgrade tmr2"), (3, "no release")])
def test_a_later_or_unreleased_format_is_refused(version, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.score(FIT).__setstate__({"version": version})
