"""Gain, and the terms that a document uses beyond its prediction."""

import numpy as np
import pytest
import tomotopy
from pytest import approx
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
COUNTS[7] = 0
FOLDS = np.arange(60) % 3


def assert_gains(found, errors, baselines, theta, chance=0):
    for table, axis in ((found.documents, 1), (found.terms, 0)):
        expected = formulas.gain(errors.sum(axis), baselines.sum(axis))
        assert table["gain"].to_numpy() == approx(expected, abs=1e-8, nan_ok=True)
    expected = formulas.gain(errors.sum(1) @ theta, baselines.sum(1) @ theta)
    assert found.topics["gain"].to_numpy() == approx((expected - chance) / (1 - chance), abs=1e-8)


def excess_terms(counts, predicted):
    rows = formulas.excesses(counts, predicted)
    return [[v for v in np.argsort(-row)[:5] if row[v] > 0] for row in rows]


def test_in_sample():
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI))
    errors = formulas.squared_errors(COUNTS, THETA @ PHI)
    chance = formulas.chance_gain(COUNTS, THETA)
    assert_gains(found, errors, formulas.no_topic_errors(COUNTS), THETA, chance)
    assert found.documents["excess_terms"].tolist() == excess_terms(COUNTS, THETA @ PHI)


@pytest.mark.parametrize("sharpness", [1, 3])
def test_predictive(sharpness):
    phi = formulas.rows_to_one(PHI**sharpness)
    model = tmr2.Fit(COUNTS[:2], THETA[:2], phi, alpha=0.3)
    found = tmr2.diagnose(model, COUNTS, predictive=True, term_folds=FOLDS)
    predicted = formulas.predict(COUNTS, phi, FOLDS)
    theta = np.mean([t for _, t in formulas.fold_shares(COUNTS, phi, FOLDS)], axis=0)
    errors = formulas.calibrated_errors(COUNTS, predicted)
    assert_gains(found, errors, formulas.no_topic_errors(COUNTS, is_predictive=True), theta)
    weight = formulas.calibration(COUNTS, predicted)
    blend = weight * predicted + (1 - weight) * formulas.frequencies(COUNTS)
    assert found.documents["excess_terms"].tolist() == excess_terms(COUNTS, blend)


@pytest.mark.parametrize("size", [5, 10, 100])
def test_random_groups_gain_nothing_at_any_size(size):
    counts = formulas.random_arrays(n_documents=2000, n_terms=300, n_topics=30, length=10)[0]
    topics = tmr2.diagnose(tmr2.Fit.from_clusters(counts, np.arange(2000) // size)).topics
    assert topics["gain"].mean() == approx(0, abs=0.01)
    assert topics["n_documents"].sum() == 2000


@pytest.mark.parametrize("predictive", [False, True])
def test_dropping_empty_documents_keeps_the_rows_of_the_others(predictive):
    arguments = tmr2.Fit(COUNTS, THETA, PHI), 2 * COUNTS if predictive else None
    kept, dropped = (
        tmr2.diagnose(*arguments, predictive=predictive, drop_empty=drop).documents
        for drop in (False, True)
    )
    assert dropped.index.tolist() == kept.index.drop(7).tolist()
    assert dropped["excess_terms"].tolist() == kept["excess_terms"].drop(7).tolist()


def test_an_exact_prediction_has_all_the_gain_and_no_excess():
    found = tmr2.diagnose(tmr2.Fit(COUNTS[:5], np.eye(5), formulas.rows_to_one(COUNTS[:5])))
    assert found.documents["gain"].to_numpy() == approx(1)
    assert found.documents["excess_terms"].tolist() == [[]] * 5


def test_there_is_none_where_no_topics_make_no_error():
    found = poor_fit.diagnose(tmr2.Fit(np.outer([1, 3, 7], COUNTS[0]), THETA[:3], PHI))
    assert all(t["gain"].isna().all() for t in (found.documents, found.terms, found.topics))


@pytest.fixture(scope="module")
def bbc(shared):
    texts = (shared / "bbc" / "documents.txt").read_text(encoding="utf-8").splitlines()
    return CountVectorizer(min_df=5).fit_transform(texts).toarray()


@pytest.mark.slow
def test_documents_of_shuffled_terms_have_the_lowest_gain(bbc):
    rng, counts = np.random.default_rng(0), bbc.copy()
    planted = rng.choice(len(counts), 30, replace=False)
    counts[planted] = rng.permuted(counts[planted], axis=1)
    terms = np.array([f"term{at}" for at in range(bbc.shape[1])])
    model = tomotopy.LDAModel(k=50, seed=0)
    for row in bbc:
        model.add_doc(terms.repeat(row).tolist())
    model.train(200, workers=1)
    documents = [terms.repeat(row).tolist() for row in counts]
    lowest = tmr2.diagnose(model, documents, documents="new").documents.nsmallest(60, "gain")
    assert lowest.index.isin(planted).sum() >= 27


def test_a_random_bin_of_outliers_is_the_lowest_topic(bbc):
    labels = KMeans(20, random_state=0).fit_predict(TfidfTransformer().fit_transform(bbc))
    labels[np.random.default_rng(0).random(len(labels)) < 0.3] = 20
    theta = np.eye(21)[labels]
    found = tmr2.diagnose(tmr2.Fit(bbc, theta, theta.T @ bbc, normalize="rows"))
    assert found.topics["gain"].idxmin() == 20


def test_shares_of_a_subnormal_total():
    # NumPy 1.26 reports a false overflow here, on arrays that do not fill its last register.
    counts, theta, phi = formulas.random_arrays(n_documents=13, n_terms=9, n_topics=5)
    plain = tmr2.diagnose(tmr2.Fit(counts, theta, phi))
    with noted.warns("fractional-counts"):
        tiny_errors, tiny_counts = (
            poor_fit.diagnose(tmr2.Fit(counts * scale, theta, phi)) for scale in (1e-158, 1e-320)
        )
    for table in ("documents", "terms"):
        found, expected = (getattr(each, table)["residual_share"] for each in (tiny_errors, plain))
        assert found.to_numpy() == approx(expected.to_numpy(), abs=1e-6)
        assert getattr(tiny_counts, table)["gain"].isna().all()


@pytest.mark.parametrize("scale", [1e-100, 1e-140])
def test_gains_do_not_depend_on_the_scale_of_the_counts(scale):
    plain = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI))
    with noted.warns("fractional-counts"):
        scaled = tmr2.diagnose(tmr2.Fit(COUNTS * scale, THETA, PHI))
    for table in ("documents", "topics", "terms"):
        found, expected = (getattr(each, table)["gain"].to_numpy() for each in (scaled, plain))
        assert found == approx(expected, abs=1e-9, nan_ok=True)
