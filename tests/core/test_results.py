"""Scores as values, and the pickles that must keep opening."""

import copy
import json
import pickle
from pathlib import Path

import pytest
from pytest import approx

import reference
import tmr2

FIT = tmr2.Fit(*reference.random_arrays())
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
    for figure in (score, score.baseline, score.ceiling, *score.interval):
        assert f"{figure:.3f}" in score.summary()
        assert f"{figure:.4f}" in score._repr_html_()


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


def test_a_later_format_is_refused():
    with pytest.raises(tmr2.InputError, match="Upgrade tmr2"):
        tmr2.score(FIT).__setstate__({"version": 99})
