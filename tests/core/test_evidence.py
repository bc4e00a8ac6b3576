"""The test of whether a topic predicts words from other words."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import poor_fit
import tmr2


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_the_dense_statement(seed):
    rng = np.random.default_rng(seed)
    n_topics, n_folds = rng.choice([2, 7, 19]), int(rng.choice([2, 5, 11]))
    counts, theta, phi = formulas.random_arrays(seed, 150, 80, n_topics, rng.choice([4, 50]))
    counts[3, 5], counts[9] = 300, 0
    phi = formulas.rows_to_one(np.where(phi > 1e-3, phi, 0))
    model = tmr2.Fit(counts[:9], theta[:9], sparse.csr_array(phi) if seed % 2 else phi)
    total, variance = formulas.evidence(counts, phi, formulas.term_folds(range(80), n_folds))
    keywords = {"predictive": True, "term_folds": n_folds, "documents": "new"}
    found = [
        poor_fit.diagnose(model, corpus, threads=threads, **keywords).topics["predictive_z"]
        for corpus, threads in ((counts, 1), (counts, 3), (iter(counts), 2))
    ]
    assert found[0].equals(found[1])
    for column in found:
        assert column.to_numpy() == approx(total / np.sqrt(variance), abs=1e-5)


def test_a_share_that_never_varies_is_no_evidence_and_many_folds_have_no_test():
    counts, theta, phi = formulas.random_arrays(n_terms=300)
    single = tmr2.Fit(counts[:9], np.ones((9, 1)), phi[:1])
    assert poor_fit.diagnose(single, counts[9:], predictive=True).topics["predictive_z"][0] == 0
    model = tmr2.Fit(counts[:9], theta[:9], phi)
    found = tmr2.diagnose(model, counts[9:], predictive=True, term_folds=range(300))
    assert found.topics["predictive_z"].isna().all()
    assert "Every topic helps" in found.summary()


@pytest.mark.parametrize("verb", ["evaluate", "diagnose"])
def test_topics_that_are_one_chance_word_are_named_and_real_ones_are_not(verb):
    rng, texts = np.random.default_rng(0), []
    for subject in rng.integers(3, size=2000):
        words = [f"real{subject}x{at}" for at in rng.choice(40, 5, replace=False)]
        texts.append(" ".join(words + [f"chance{at}" for at in range(8) if rng.random() < 0.15]))
    model = make_pipeline(TfidfVectorizer(), NMF(11, max_iter=1000, random_state=0))
    if verb == "evaluate":
        found = tmr2.evaluate(model.fit(texts), texts)
    else:
        found = tmr2.diagnose(model.fit(texts[:1000]), texts[1000:], predictive=True)
    is_chance = formulas.rows_to_one(model[1].components_)[:, :8].sum(axis=1) > 0.25
    [line] = [line for line in found.summary().splitlines() if "almost nothing" in line]
    is_named = np.array([label in line for label in found.topics["label"]])
    assert is_named[is_chance].mean() >= 0.8
    assert not is_named[~is_chance].any()


def test_the_same_splits_twice_are_no_more_evidence():
    counts, theta, _ = formulas.random_arrays(n_documents=100)
    fit, halves = tmr2.Fit.from_clusters(counts, theta.argmax(axis=1)), np.split(np.arange(100), 2)
    once, twice = (tmr2.evaluate(fit, folds=[halves, halves[::-1]] * n).topics for n in (1, 2))
    assert twice["predictive_z"].tolist() == approx(once["predictive_z"].tolist())
