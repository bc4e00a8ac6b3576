import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest
from gensim.models import LdaModel, LdaMulticore, Nmf

import lee
import noted
import poor_fit
import tmr2
from tmr2._api.training import Plateau, PlateauReached
from tmr2.adapters import gensim, tomotopy
from zoo.tomotopy_models import SETTINGS, untrained


def lda(corpus=None, cls=LdaModel, **options):
    return cls(corpus, 6, lee.ID2WORD, **{"passes": 4, "random_state": 0, **options})


def steps(history):
    return [step for step, _ in history]


def test_one_dip_is_no_plateau():
    plateau = Plateau(patience=2, min_delta=0.01)
    for value in (0.1, 0.2, 0.15, 0.3, 0.306, 0.312, 0.313):
        plateau.check(value)
    with pytest.raises(PlateauReached):
        plateau.check(0.314)


def test_gensim_callback_records_each_pass_and_changes_nothing():
    own, unseen = gensim.R2Callback(iter(lee.BAGS)), gensim.R2Callback(lee.NEW_TOKENS, heldout=True)
    model = lda(lee.BAGS, callbacks=[own, unseen])
    np.testing.assert_array_equal(model.state.sstats, lda(lee.BAGS).state.sstats)
    assert steps(own.history) == [1, 2, 3, 4]
    assert model.metrics["r2"] == [
        tmr2.score(lda(lee.BAGS, passes=n), lee.BAGS) for n in range(1, 5)
    ]
    assert {type(value) for value in model.metrics["r2"]} == {float}
    assert model.metrics["heldout_r2"][-1] == tmr2.heldout_score(model, lee.NEW_BAGS)


def test_gensim_hooks_record_the_predictive_score():
    hook = gensim.R2Callback(iter(lee.NEW_TOKENS), predictive=True, seed=3)
    model = lda(lee.BAGS, callbacks=[hook])
    curve = gensim.train(lda(), lee.BAGS, validation=lee.NEW_BAGS, predictive=True, seed=3)
    expected = tmr2.predictive_score(model, lee.NEW_BAGS, seed=3)
    assert model.metrics["predictive_r2"][-1] == curve[-1][1] == expected
    with pytest.raises(tmr2.InputError, match="training documents"):
        lda(lee.BAGS, callbacks=[gensim.R2Callback(lee.BAGS, predictive=True)])


def test_a_predictive_hook_needs_validation_documents_and_no_other_mode():
    with pytest.raises(tmr2.InputError, match="predictive=True needs"):
        gensim.train(lda(), lee.BAGS, predictive=True)
    with pytest.raises(tmr2.InputError, match="predictive=True needs"):
        tomotopy.R2Callback(predictive=True)
    with pytest.raises(tmr2.InputError, match="Choose one"):
        gensim.R2Callback(lee.NEW_BAGS, heldout=True, predictive=True)


def test_gensim_callback_says_when_it_lags():
    hook = gensim.R2Callback(lee.BAGS)
    lda(lee.BAGS, callbacks=[hook], update_every=0)
    assert hook.history[-1][1] == tmr2.score(lda(lee.BAGS, update_every=0, passes=3), lee.BAGS)
    assert noted.has(hook.history[-1][1], "lagging-callback", update="batch")


def test_gensim_callbacks_with_one_label_warn():
    with noted.warns("callbacks-share-label"):
        lda(lee.BAGS, callbacks=[gensim.R2Callback(lee.BAGS), gensim.R2Callback(lee.NEW_BAGS)])


def test_a_saved_gensim_model_keeps_the_history_but_no_corpus(tmp_path):
    hook = gensim.R2Callback(lee.BAGS * 20)
    lda(lee.BAGS, callbacks=[hook]).save(str(tmp_path / "lda"))
    assert len(pickle.dumps(hook)) < 2000
    assert b"tmr2._" not in (tmp_path / "lda").read_bytes()
    loaded = LdaModel.load(str(tmp_path / "lda"))
    assert loaded.callbacks[0].history == hook.history
    with noted.warns("callback-without-corpus"):
        loaded.update(lee.BAGS)


def test_callbacks_of_format_1_still_open():
    hook = pickle.loads(
        (Path(__file__).parent / "stored" / "gensim-callback-1.pickle").read_bytes()
    )
    assert (str(hook), steps(hook.history), hook.history[1][1].n_documents) == ("r2", [1, 2], 3)


def test_a_callback_serves_one_model():
    hook = gensim.R2Callback(lee.BAGS)
    lda(lee.BAGS, callbacks=[hook])
    with pytest.raises(tmr2.InputError, match="one model"):
        lda(lee.BAGS, callbacks=[hook])


@pytest.mark.parametrize(
    "options", [{}, {"update_every": 0}, {"chunksize": 40}, {"cls": LdaMulticore, "workers": 1}]
)
def test_gensim_train_stops_on_a_plateau_with_the_model_of_plain_training(options):
    model = lda(**options)
    curve = gensim.train(model, lee.BAGS, passes=60, patience=2, min_delta=0.01)
    assert 3 <= len(curve) < 60
    assert not [child for child in multiprocessing.active_children() if "ForkPool" in child.name]
    plain = lda(lee.BAGS, passes=len(curve), **options)
    np.testing.assert_array_equal(model.state.sstats, plain.state.sstats)
    assert (curve[-1][1], model.passes) == (tmr2.score(model, lee.BAGS), 4)


@pytest.mark.parametrize("form", [iter, list, lambda _: lee.COUNTS, lambda _: lee.TOKENS])
def test_gensim_train_runs_to_the_end_on_any_corpus(form):
    model = lda()
    curve = gensim.train(
        model, form(lee.BAGS), validation=lee.NEW_BAGS, heldout=True, patience=None
    )
    assert steps(curve) == [1, 2, 3, 4]
    assert curve[-1][1] == tmr2.heldout_score(lda(lee.BAGS), lee.NEW_BAGS)


def test_train_refuses_before_it_touches_the_model():
    model = lda()
    for bad in ({"corpus": [*lee.BAGS, [(10**6, 1)]]}, {"validation": [[(10**6, 1)]]}):
        with pytest.raises(tmr2.InputError, match="out of range"):
            gensim.train(model, **{"corpus": lee.BAGS, **bad})
    assert model.state.numdocs == 0
    with pytest.raises(tmr2.UnsupportedModelError, match="LdaModel and LdaMulticore"):
        gensim.train(Nmf(id2word=lee.ID2WORD), lee.BAGS)
    with pytest.raises(tmr2.UnsupportedModelError, match="supports tomotopy"):
        tomotopy.train(model)


@pytest.mark.parametrize("name", SETTINGS)
def test_tomotopy_callback_records_global_steps_and_changes_nothing(name):
    hook, hooked, plain = tomotopy.R2Callback(), untrained(name), untrained(name)

    def train(model, callback):
        model.train(15, workers=1, callback=callback)
        model.train(5, workers=1, callback=callback)

    train(plain, None)
    _, has_warned = poor_fit.recorded(train, hooked, hook)
    # A model may start out poor, so the first score is no reason to warn.
    assert has_warned == any(poor_fit.deserves_warning(score) for _, score in hook.history[1:])
    assert steps(hook.history) == [0, 10, 15, 20]
    assert hook.history[-1][1] == poor_fit.score(plain)
    assert hooked.ll_per_word == plain.ll_per_word


@pytest.mark.parametrize(
    ("mode", "measure"),
    [
        ({}, tmr2.score),
        ({"heldout": True}, tmr2.heldout_score),
        ({"predictive": True}, tmr2.predictive_score),
    ],
)
def test_tomotopy_train_watches_validation_documents_and_can_resume(mode, measure):
    model, plain = untrained(), untrained()
    options = {"validation": iter(lee.NEW_TOKENS), "min_delta": 0.01, **mode}
    curve, has_warned = poor_fit.recorded(tomotopy.train, model, 2000, workers=1, **options)
    assert has_warned == any(poor_fit.deserves_warning(score) for _, score in curve[1:])
    assert 30 <= curve[-1][0] == model.global_step < 2000
    assert curve[-1][1] == poor_fit.judged(measure)(model, lee.NEW_TOKENS)
    model.train(10, workers=1)
    plain.train(model.global_step, workers=1)
    assert model.saves() == plain.saves()
