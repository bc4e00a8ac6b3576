"""The reference, which is tmr2's own fit of as many topics, and the relative gain."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import formulas
import poor_fit
import tmr2
from tmr2._base.run import Run
from tmr2._fit.own_fit import fit_topics
from tmr2._metrics import reference as module

TRUTH = tmr2.simulate(n_documents=600, n_terms=400, n_topics=6, length=40, alpha=0.05, seed=1)


def fixed(n_topics):
    """Make a function that gives the first of the true topics, whatever its documents are."""
    phi = TRUTH.phi[:n_topics]
    return lambda documents, seed: tmr2.Fit(
        documents, np.full((documents.shape[0], n_topics), 1 / n_topics), phi
    )


@pytest.fixture
def fits(monkeypatch):
    """Record the counts and the number of topics of each reference."""
    seen = []

    def recorded(counts, terms, n_topics, *others):
        seen.append((counts, n_topics))
        return fit_topics(counts, terms, n_topics, *others)

    monkeypatch.setattr(module, "fit_topics", recorded)
    return seen


@pytest.mark.parametrize("drop_empty", [False, True])
def test_the_relative_gain_in_every_verb(drop_empty):
    counts, _, phi = formulas.random_arrays(n_documents=150, n_terms=200, length=30)
    counts[::17] = 0

    def train(k, documents, seed):
        return tmr2.Fit(documents, formulas.infer(documents, phi[:k], 0.1, 2), phi[:k])

    keywords = {"folds": 3, "drop_empty": drop_empty, "documents": "new"}
    swept = tmr2.sweep(train, counts, [4], **keywords)
    term_folds, model, own = formulas.term_folds(range(200)), [], []
    for rows in swept.heldout_rows:
        unseen = counts[rows][counts[rows].any(axis=1) | (not drop_empty)]
        split = formulas.Split.without(counts, rows)
        predicted = formulas.predict(unseen, phi[:4], term_folds)
        model.append(formulas.three_errors(unseen, predicted, split))
        training = sparse.csr_array(counts[split.train], dtype=float)
        found = fit_topics(module.capped(training), tuple(map(str, range(200))), 4, 0, Run(1))
        predicted = formulas.predict(unseen, found.by_term.toarray() + 0.01, term_folds)
        own.append(formulas.three_errors(unseen, predicted, split))

    def gain(folds):
        totals = sum(fold.sum(axis=(1, 2)) for fold in folds)
        return 1 - formulas.blended(totals, formulas.best_weight(*folds)) / totals[2]

    four = lambda documents, seed: train(4, documents, seed)  # noqa: E731
    score = tmr2.evaluate(four, counts, **keywords).score
    table = tmr2.cross_validate({"four": four}, counts, **keywords)
    found = [score.relative_gain, *table["relative_gain"], *swept.table["relative_gain"]]
    assert found == approx([gain(model) / gain(own)] * 3, abs=1e-6)
    assert score.reference_r2 == approx(score.baseline + gain(own) * (1 - score.baseline))


def test_a_reference_that_gains_nothing_gives_no_relative_gain():
    noise = np.random.default_rng(0).poisson(0.1, (300, 100))
    found = poor_fit.evaluate(tmr2.Fit.from_clusters(noise, np.arange(300) % 3))
    assert np.isnan(found.score.relative_gain)
    assert found.score.reference_r2 == approx(found.score.baseline, abs=1e-3)
    assert "there is no relative gain" in found.summary()


def test_a_score_without_training_documents_has_no_reference():
    counts, theta, phi = formulas.random_arrays()
    score = tmr2.predictive_score(tmr2.Fit(counts, theta, phi), 2 * counts)
    assert np.isnan([score.reference_r2, score.relative_gain]).all()


def test_the_true_topics_score_about_one_and_random_groups_nothing():
    true = tmr2.evaluate(fixed(6), TRUTH.counts, documents="new")
    assert 0.98 < true.score.relative_gain < 1.1
    assert "as well as a well-fitted model of the same size" in true.summary().splitlines()[0]
    assert "Asuncion, A." in true.methods()
    groups = tmr2.Fit.from_clusters(TRUTH.counts, np.arange(600) % 6)
    assert poor_fit.evaluate(groups).score.relative_gain < 0.2


def test_shuffled_words_have_no_reference():
    rows, terms = TRUTH.counts.nonzero()
    rows, terms = (np.repeat(ids, TRUTH.counts.data) for ids in (rows, terms))
    terms = np.random.default_rng(0).permutation(terms)
    shuffled = sparse.csr_array((np.ones(len(rows)), (rows, terms)), TRUTH.counts.shape)
    score = poor_fit.evaluate(tmr2.Fit.from_clusters(shuffled, np.arange(600) % 6)).score
    assert np.isnan(score.relative_gain)


def test_it_is_fitted_once_for_each_split_and_size(fits):
    methods = {"a": fixed(6), "b": fixed(6), "c": fixed(3)}
    table = tmr2.cross_validate(methods, TRUTH.counts, folds=2, documents="new")
    assert [n_topics for _, n_topics in fits] == [6, 3, 6, 3]
    alone = tmr2.evaluate(fixed(3), TRUTH.counts, folds=2, documents="new").score
    assert table.loc["c", "relative_gain"] == approx(alone.relative_gain)


def test_the_order_of_the_terms_does_not_matter():
    table = pd.DataFrame(TRUTH.counts.toarray()).add_prefix("w")
    first, second = (
        tmr2.evaluate(tmr2.Fit.from_clusters(counts, TRUTH.theta.argmax(axis=1)), folds=2).score
        for counts in (table, table.iloc[:, ::-1])
    )
    assert first.reference_r2 == approx(second.reference_r2, abs=1e-9)


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_FITTED", 150), ("MOST_ENTRIES", 1500), ("MOST_TESTED", 150)]
)
def test_a_large_split_is_sampled(limit, value, fits, monkeypatch):
    whole = tmr2.evaluate(fixed(6), TRUTH.counts, folds=2, documents="new")
    monkeypatch.setattr(module, limit, value)
    sampled = tmr2.evaluate(fixed(6), TRUTH.counts, folds=2, documents="new")
    assert ["on a sample" in found.methods() for found in (whole, sampled)] == [False, True]
    assert 0 < abs(sampled.score.relative_gain - whole.score.relative_gain) < 0.1
    assert (fits[-1][0].nnz < 1550) == (limit != "MOST_TESTED")


def test_a_large_phi_stays_sparse_and_predicts_as_well(monkeypatch):
    dense = tmr2.evaluate(fixed(6), TRUTH.counts, folds=2, documents="new").score
    monkeypatch.setattr(module, "_MOST_DENSE_TOPICS", 0)
    found = tmr2.evaluate(fixed(6), TRUTH.counts, folds=2, documents="new").score
    assert 0 < abs(found.relative_gain - dense.relative_gain) < 0.02
