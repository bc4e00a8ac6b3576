"""One suite over every adapter, on real models of real text."""

import contextlib

import numpy as np
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
import zoo
from junk import JUNK, plain_counts, spoil


@pytest.fixture(params=zoo.BUILDERS)
def specimen(request):
    return zoo.specimen(request.param)


def measure(function, specimen, reading, model=None):
    model = specimen.model if model is None else model
    return poor_fit.judged(function)(model, reading.corpus, **reading.options)


@pytest.mark.parametrize("part", ["training", "unseen"])
def test_equals_the_dense_computation_with_empty_documents_in_place(specimen, part):
    reading = getattr(specimen, part)
    score = measure(tmr2.score, specimen, reading)
    assert score == approx(formulas.r2(reading.counts, reading.predicted), abs=specimen.tolerance)
    assert score.ceiling == approx(formulas.ceiling(reading.counts), abs=1e-12, nan_ok=True)
    assert (score.n_documents, score.n_terms) == reading.counts.shape
    assert score.kind == (specimen.kind if part == "training" else "inferred")


def test_likelihood_equals_the_dense_computation(specimen):
    reading = specimen.training
    expected = formulas.log_likelihood(reading.counts, reading.predicted)
    is_impossible = expected == -np.inf
    with noted.warns("zero-probability") if is_impossible else contextlib.nullcontext():
        found = measure(tmr2.likelihood, specimen, reading).log_likelihood
    assert found == approx(expected, rel=10 * specimen.tolerance)


def test_scoring_twice_gives_the_same_bits_and_changes_nothing(specimen):
    before, state = specimen.snapshot(specimen.model), np.random.get_state()  # noqa: NPY002
    for reading in (specimen.training, specimen.unseen):
        first, second = (measure(tmr2.score, specimen, reading) for _ in range(2))
        assert first.to_dict() == second.to_dict()
    assert specimen.snapshot(specimen.model) == before
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


def test_a_reloaded_model_scores_the_same(specimen, tmp_path):
    reloaded = specimen.reload(specimen.model, tmp_path / "model")
    expected = measure(tmr2.score, specimen, specimen.training)
    found = measure(tmr2.score, specimen, specimen.training, reloaded)
    assert abs(found - expected) <= specimen.reload_tolerance


def test_a_generator_is_read_once(specimen):
    corpus = specimen.training.corpus
    documents = corpus if isinstance(corpus, list) else formulas.bags(corpus)
    found = poor_fit.score(specimen.model, iter(documents), **specimen.training.options)
    assert found == measure(tmr2.score, specimen, specimen.training)


@pytest.mark.slow
def test_functions_that_need_one_phi(specimen):
    if specimen.slices and not specimen.n_groups:
        for function in (tmr2.extract, tmr2.diagnose, tmr2.heldout_score):
            with pytest.raises(tmr2.UnsupportedModelError, match="time slice"):
                measure(function, specimen, specimen.unseen)
        return
    score = measure(tmr2.score, specimen, specimen.training)
    fit = measure(tmr2.extract, specimen, specimen.training)
    if specimen.n_groups:
        assert tmr2.score(fit) == approx(score, abs=1e-12)
        assert len(fit.phi) == specimen.n_groups * score.n_topics
    else:
        assert poor_fit.score(fit).to_dict() == score.to_dict()
    found = measure(tmr2.diagnose, specimen, specimen.training)
    partial = formulas.partial_r2(fit.counts, fit.theta, fit.phi)
    assert found.topics["partial_r2"].to_numpy() == approx(partial, abs=1e-10)
    assert found.terms["residual"].sum() == approx(score.ss_resid, rel=1e-10)
    if not specimen.n_groups:  # the Fit does not know a new document's group
        options = {"tfidf": False} if "tfidf" in specimen.unseen.options else {}
        heldout = poor_fit.heldout_score(specimen.model, specimen.unseen.corpus, **options)
        assert heldout == approx(poor_fit.heldout_score(fit, specimen.unseen.counts), abs=1e-9)


def test_the_predictive_score_equals_the_dense_computation(specimen):
    counts = formulas.dense(specimen.unseen.counts)
    if specimen.slices:
        (terms, _, phis), alpha = specimen.slices, None
    else:  # the tests above hold this Φ to the toolkit's
        fit = measure(tmr2.extract, specimen, specimen.training)
        terms, phis = fit.vocabulary or range(counts.shape[1]), [fit.phi] * len(counts)
        # The slots that HDP and hLDA keep for dead topics have no prior, and do not count.
        alpha = None if fit.alpha is None else formulas.prior(fit.alpha[:, None] * fit.phi)
    folds = formulas.term_folds(terms)
    predicted = [
        formulas.predict([y], phi, folds, alpha=alpha)[0]
        for y, phi in zip(counts, phis, strict=True)
    ]
    score = measure(tmr2.predictive_score, specimen, specimen.unseen)
    assert score == approx(formulas.predictive_r2(counts, np.array(predicted)), abs=1e-7)


# That pipeline begins with a function of the user's, whose errors are passed on as they are.
@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if name != "sklearn-long-pipeline"])
def test_junk_is_refused_unless_it_is_a_valid_corpus(name):
    specimen = zoo.specimen(name)
    rng, counts = np.random.default_rng(0), formulas.dense(specimen.unseen.counts)[:3]
    for corpus in [*JUNK, counts * 1e12, *(spoil(counts, rng) for _ in range(20))]:
        if (found := unless_refused(specimen.model, corpus)) is None:
            continue
        if corpus is None:  # the model's own documents, of which tomotopy drops the empty ones
            own = poor_fit.score(specimen.model, specimen.training.corpus, drop_empty=True)
            assert found.ss_resid == approx(own.ss_resid, rel=1e-12)
            continue
        meant = plain_counts(corpus, counts.shape[1])
        assert (found.n_documents, found.n_tokens) == approx((len(meant), meant.sum())), corpus
        expected = poor_fit.score(specimen.model, meant).ss_resid if meant.any() else 0
        assert found.ss_resid == approx(expected, rel=1e-12), corpus
        spread = formulas.squared_spread(meant).sum()
        assert found.ss_total == approx(spread, abs=1e-12 * (meant**2).sum()), corpus

    for option in specimen.unseen.options.keys() - {"tfidf"}:
        for value in JUNK:
            found = unless_refused(specimen.model, specimen.unseen.corpus, **{option: value})
            assert found is None or value is None, f"accepted {option}={value!r}"


def unless_refused(model, corpus, **options):
    try:
        return poor_fit.score(model, corpus, **options)
    except (tmr2.InputError, tmr2.UnsupportedModelError):
        return None
