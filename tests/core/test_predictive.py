from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
from tmr2._corpus import terms

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=120)
TERMS = [f"térm{at}" for at in range(60)]
MODEL = tmr2.Fit(COUNTS[:60], THETA[:60], PHI, vocabulary=TERMS, alpha=0.2)
UNSEEN = COUNTS[60:]
FOLDS = formulas.term_folds(TERMS)
PREDICTED = formulas.predict(UNSEEN, PHI, FOLDS)


def test_nih_model(nih, nih_expected):
    folds = np.arange(nih.phi.shape[1]) % 5
    score = tmr2.predictive_score(nih, nih.counts, term_folds=folds, documents="new")
    predict = partial(formulas.predict, nih.counts, nih.phi, folds)
    assert score == approx(formulas.predictive_r2(nih.counts, predict()), abs=1e-9)
    # The known value is of α = 0.1. It checks the dense statement against an outside computation.
    known = nih_expected["predictive_r2_term_v_in_fold_v_mod_5"]
    assert formulas.predictive_r2(nih.counts, predict(alpha=0.1)) == approx(known, abs=1e-9)


def test_many_topics_on_short_texts_keep_their_gain_whatever_prior_the_model_has():
    rng = np.random.default_rng(0)
    phi = rng.dirichlet([0.005] * 2000, 200)
    counts = rng.multinomial(6, phi[rng.integers(200, size=300)])
    first, *others = (
        tmr2.predictive_score(tmr2.Fit(counts[:1] + 1, np.eye(1, 200), phi, alpha=alpha), counts)
        for alpha in (None, 0.25, rng.uniform(0.01, 5, 200))
    )
    assert others == [first] * 2
    fixed = formulas.predict(counts, phi, formulas.term_folds(range(2000)), alpha=0.1)
    assert first > 1.3 * formulas.predictive_r2(counts, fixed)


def test_the_score_and_its_frame():
    score, factor = tmr2.predictive_score(MODEL, UNSEEN), 60 / 59
    assert score == approx(formulas.predictive_r2(UNSEEN, PREDICTED), abs=1e-9)
    assert score.ss_total == approx(factor * formulas.squared_spread(UNSEEN).sum())
    assert score.baseline == approx(formulas.baseline(UNSEEN))
    assert score.calibration == approx(formulas.calibration(UNSEEN, PREDICTED))
    assert np.isnan(tmr2.score(MODEL).calibration)
    longer = formulas.random_arrays(n_documents=120, length=90)[0][60:]
    ceiling = tmr2.predictive_score(MODEL, longer).ceiling
    assert ceiling == approx(1 - (1 - formulas.ceiling(longer)) / factor)
    assert (score.kind, score.n_tokens, score.notes) == ("predictive", UNSEEN.sum(), ())
    assert score.summary().startswith(f"Predictive R² = {score:.3f}")


@pytest.mark.parametrize(("n_folds", "seed"), [(2, 0), (5, 7), (1000, 2**64 - 1)])
@pytest.mark.parametrize("vocabulary", [TERMS, None])
def test_terms_are_dealt_by_a_fixed_hash_of_their_text_or_id(vocabulary, n_folds, seed):
    model = tmr2.Fit(COUNTS[:60], THETA[:60], PHI, vocabulary=vocabulary)
    folds = formulas.term_folds(vocabulary or range(60), n_folds, seed)
    expected = formulas.predictive_r2(UNSEEN, formulas.predict(UNSEEN, PHI, folds))
    assert tmr2.predictive_score(model, UNSEEN, term_folds=n_folds, seed=seed) == approx(expected)


@pytest.mark.parametrize("form", [dict, lambda pairs: pd.Series(dict(pairs))])
def test_labelled_folds_are_aligned(form):
    pairs = [("unknown", 9), *zip(TERMS, 10 * FOLDS - 3, strict=True)][::-1]
    found = tmr2.predictive_score(MODEL, UNSEEN, term_folds=form(pairs))
    assert found == tmr2.predictive_score(MODEL, UNSEEN)


def drawn(seed):
    """A model that is right, too sure or wrong, and short or long documents with some empty."""
    rng = np.random.default_rng(seed)
    sizes = {"n_terms": rng.integers(15, 200), "n_topics": rng.choice([1, 2, 7, 40])}
    length, n_documents = rng.choice([3, 12, 90]), rng.integers(8, 70)
    counts, theta, phi = formulas.random_arrays(seed, n_documents, **sizes, length=length)
    phi = formulas.rows_to_one([phi, phi**3, rng.permuted(phi, axis=1)][seed % 3])
    return tmr2.Fit(counts[:1] + 1, theta[:1], phi, alpha=rng.choice([0.001, 0.1, 1])), counts, phi


@pytest.mark.parametrize("seed", range(24))
def test_calibration_equals_the_dense_computation_for_any_threads_and_chunks(seed, monkeypatch):
    model, counts, phi = drawn(seed)
    folds = formulas.term_folds(range(phi.shape[1]))
    predicted = formulas.predict(counts, phi, folds)
    weight, errors = (
        f(counts, predicted) for f in (formulas.calibration, formulas.calibrated_errors)
    )
    baselines = formulas.no_topic_errors(counts, is_predictive=True)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 1 + seed * 3)
    score, found = (
        call(model, counts, threads=1 + seed % 4)
        for call in (poor_fit.predictive_score, partial(poor_fit.diagnose, predictive=True))
    )
    for each in (score, found.score):
        assert each == approx(formulas.predictive_r2(counts, predicted), abs=1e-8)
        assert each.calibration == approx(weight, abs=1e-7)
        assert each.gain == approx(1 - errors.sum() / baselines.sum(), abs=1e-8)
        assert each >= each.baseline
    assert found.documents["residual"].to_numpy() == approx(errors.sum(1).clip(0), abs=1e-6)
    assert found.terms["residual"].to_numpy() == approx(errors.sum(0).clip(0), abs=1e-6)
    for k, found_share in enumerate(found.topics["partial_r2"] if len(phi) < 10 else []):
        without = formulas.predict(counts, phi, folds, k)
        rest = formulas.calibrated_errors(counts, without, weight).sum()
        assert found_share == approx(1 - errors.sum() / rest, abs=1e-7)


def test_a_model_that_is_too_sure_still_beats_one_that_knows_nothing():
    sure, wrong = (
        tmr2.Fit(COUNTS[:1], THETA[:1], phi, normalize="rows") for phi in (PHI**6, PHI[:, ::-1])
    )
    uncalibrated = formulas.r2(UNSEEN, formulas.predict(UNSEEN, sure.phi, FOLDS))
    score = tmr2.predictive_score(sure, UNSEEN, term_folds=FOLDS)
    assert uncalibrated < score.baseline < score - 0.05
    assert f"a weight of {score.calibration:.2f}" in score.summary()
    with noted.warns("poor-fit", finding="no gain"):
        nothing = tmr2.predictive_score(wrong, UNSEEN)
    assert nothing.calibration < 0.05
    assert 0 <= nothing.gain < 5e-4


def test_the_halves_of_a_model_that_is_too_sure_leave_no_note_on_its_predictive_diagnosis():
    sure = tmr2.Fit(COUNTS[:1], THETA[:1], PHI**6, normalize="rows")
    with noted.warns("poor-fit", finding="negative"):
        tmr2.likelihood(sure, UNSEEN, heldout=True)
    found = tmr2.diagnose(sure, UNSEEN, predictive=True)
    assert not noted.has(found.likelihood.notes + found.score.notes, "poor-fit")


def test_the_order_of_documents_and_terms_does_not_matter():
    rows, columns = (np.random.default_rng(seed).permutation(60) for seed in range(2))
    vocabulary = np.array(TERMS)[columns]
    model = tmr2.Fit(COUNTS[:2], THETA[:2], PHI[:, columns], vocabulary=vocabulary, alpha=0.2)
    found = tmr2.predictive_score(model, UNSEEN[rows][:, columns])
    assert found == approx(tmr2.predictive_score(MODEL, UNSEEN), abs=1e-13)


def test_the_bits_do_not_depend_on_threads():
    fit = tmr2.simulate(n_documents=1200, n_terms=2000, n_topics=30, length=100, seed=0)
    first, *others = (
        tmr2.diagnose(fit, fit.counts, predictive=True, documents="new", threads=threads)
        for threads in (1, 2, 7)
    )
    for other in others:
        assert other.score.to_dict() == first.score.to_dict()
        assert other.topics.equals(first.topics)


def test_a_stream_is_read_once_in_batches(monkeypatch):
    expected = tmr2.diagnose(MODEL, UNSEEN, predictive=True)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 7)
    assert tmr2.predictive_score(MODEL, iter(UNSEEN)) == approx(expected.score, abs=1e-13)
    found = tmr2.diagnose(MODEL, iter(UNSEEN), predictive=True)
    for name in ("topics", "documents", "terms"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))


def test_topics_that_are_dead_or_lie_in_one_fold():
    phi = np.vstack([PHI, np.zeros(60), formulas.rows_to_one([FOLDS == 0]), np.eye(1, 60)])
    counts = np.vstack([UNSEEN, 9 * np.eye(2, 60), np.zeros(60)])
    score = tmr2.predictive_score(
        tmr2.Fit(counts[:1] + 1, np.eye(1, 8), phi, vocabulary=TERMS), counts
    )
    expected = formulas.predictive_r2(counts, formulas.predict(counts, phi, FOLDS))
    assert score == approx(expected, abs=1e-9)


def test_a_repeated_word_cannot_predict_itself():
    # Each document repeats one word, and each topic is one word.
    counts, phi = 20 * np.eye(30), np.eye(30)
    model = tmr2.Fit(counts[:1] + 1, np.eye(1, 30), phi)
    assert tmr2.heldout_score(model, counts) > 0.9
    assert tmr2.predictive_score(model, counts) < 0.1


def test_few_documents_score_as_many_do():
    fit = tmr2.simulate(n_documents=2000, n_terms=1000, n_topics=30, length=40, seed=0)
    model, unseen = tmr2.Fit(fit.counts[:1], fit.theta[:1], fit.phi), fit.counts[1:]
    batches = [unseen[at : at + 10] for at in range(0, 1990, 10)]
    mean = np.mean([tmr2.predictive_score(model, batch) for batch in batches])
    assert mean == approx(tmr2.predictive_score(model, unseen), abs=0.02)
    assert noted.has(tmr2.score(model, batches[0]), "few-documents", n_documents=10)


def test_every_residual_of_diagnose_is_predictive():
    found = tmr2.diagnose(MODEL, UNSEEN, predictive=True)
    errors = formulas.calibrated_errors(UNSEEN, PREDICTED)
    assert found.score == tmr2.predictive_score(MODEL, UNSEEN)
    error = formulas.ratio_error(*formulas.predictive_parts(UNSEEN, PREDICTED))
    assert found.score.standard_error == approx(error)
    assert found.documents["residual"].to_numpy() == approx(errors.sum(axis=1))
    assert found.terms["residual"].to_numpy() == approx(errors.sum(axis=0), abs=1e-9)
    without = (formulas.predict(UNSEEN, PHI, FOLDS, k) for k in range(5))
    rests = [formulas.calibrated_errors(UNSEEN, p, found.score.calibration).sum() for p in without]
    assert found.topics["partial_r2"].tolist() == approx(1 - errors.sum() / rests)
    theta = np.mean([shares for _, shares in formulas.fold_shares(UNSEEN, PHI, FOLDS)], 0)
    assert found.topics["prevalence"].to_numpy() == approx(UNSEEN.sum(1) @ theta / UNSEEN.sum())
    assert found.likelihood.to_dict() == tmr2.likelihood(MODEL, UNSEEN, heldout=True).to_dict()


def test_diagnose_takes_folds_and_keeps_labels_as_it_drops_empty_documents():
    labels = [f"d{at}" for at in range(61)]
    corpus = pd.DataFrame(np.insert(UNSEEN, 3, 0, axis=0), labels, TERMS)
    found = tmr2.diagnose(MODEL, corpus, predictive=True, drop_empty=True, term_folds=3, seed=4)
    assert found.score == approx(tmr2.predictive_score(MODEL, UNSEEN, term_folds=3, seed=4))
    assert found.documents.index.tolist() == labels[:3] + labels[4:]
    assert found.documents["length"].tolist() == UNSEEN.sum(axis=1).tolist()


def test_a_registered_model():
    cls = type("Mine", (), {})
    tmr2.register(
        cls,
        lambda model, corpus: (
            tmr2.Fit(part, THETA[:30], PHI, vocabulary=TERMS, alpha=0.2)
            for part in np.split(corpus, 2)
        ),
    )
    score = tmr2.predictive_score(cls(), UNSEEN)
    assert (score, score.kind) == (approx(tmr2.predictive_score(MODEL, UNSEEN)), "predictive")
    assert tmr2.diagnose(cls(), UNSEEN, predictive=True).score == score


def test_one_document_has_no_score():
    with noted.warns("undefined-r2"):
        assert np.isnan(tmr2.diagnose(MODEL, UNSEEN[:1], predictive=True).score)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corpus": None}, "has not seen"),
        ({"documents": "training"}, "has not seen"),
        ({"term_folds": 1}, "of at least 2"),
        ({"term_folds": [0, 1]}, "covers 2 terms, but the model has 60"),
        ({"term_folds": [3] * 60}, "at least two different values"),
        ({"term_folds": FOLDS / 2}, "integer"),
        ({"term_folds": dict(zip(TERMS[1:], FOLDS, strict=False))}, "no fold for .*térm0"),
        ({"model": tmr2.Fit(COUNTS, THETA, 2 * PHI)}, "phi, row 0: sums to"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.predictive_score(**{"model": MODEL, "corpus": UNSEEN, **arguments})
