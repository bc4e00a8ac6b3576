"""No single document decides a predictive figure, in memory, in a stream or in partitions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
from tmr2._corpus import terms


def heavy_tailed(seed):
    """A true model, and documents with log-normal lengths, some spam and some empty ones."""
    rng = np.random.default_rng(seed)
    n_documents = [12, 70, 250, 1100][seed % 4]
    _, theta, phi = formulas.random_arrays(seed, n_documents, n_terms=30, n_topics=3)
    counts = rng.multinomial(rng.lognormal(2.5, 1.2, n_documents).astype(int), theta @ phi)
    for row in rng.choice(n_documents, 1 + seed % 3 * (n_documents > 12)):
        counts[row, rng.integers(30)] = 10 ** rng.integers(3, 10)
    return tmr2.Fit(counts[:1] + 1, theta[:1], phi), counts, phi


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_figures_equal_the_dense_computation_for_any_threads_and_partitions(seed, monkeypatch):
    model, counts, phi = heavy_tailed(seed)
    drop_empty, folds = seed > 5, formulas.term_folds(range(30))
    scored = counts[counts.any(axis=1)] if drop_empty else counts
    predicted, weights = formulas.predict(scored, phi, folds), formulas.weights(scored)
    errors = formulas.calibrated_errors(scored, predicted)
    baselines = formulas.no_topic_errors(scored, is_predictive=True)

    keywords = {"threads": 1 + seed % 3, "drop_empty": drop_empty}
    found = poor_fit.diagnose(model, counts, predictive=True, **keywords)
    scores = [found.score, poor_fit.predictive_score(model, counts, **keywords)]
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 5 + 17 * seed)
    scores.append(poor_fit.predictive_score(model, iter(counts), **keywords))
    for score in scores:
        assert score == approx(formulas.predictive_r2(scored, predicted), abs=1e-8)
        assert score.gain == approx(1 - errors.sum() / baselines.sum(), abs=1e-8)
        assert (score.n_documents, score.n_tokens) == (len(scored), counts.sum())
        assert noted.has(score, "capped-documents", n_documents=np.count_nonzero(weights < 1))

    assert found.documents["weight"].to_numpy() == approx(weights)
    assert found.documents["length"].tolist() == scored.sum(axis=1).tolist()
    assert found.documents["residual"].to_numpy() == approx(errors.sum(1).clip(0), abs=1e-5)
    assert found.terms["residual"].to_numpy() == approx(errors.sum(0).clip(0), abs=1e-5)
    assert found.terms["gain"].to_numpy() == approx(
        formulas.gain(errors.sum(0), baselines.sum(0)), abs=1e-6, nan_ok=True
    )
    without = formulas.predict(scored, phi, folds, 0)
    rest = formulas.calibrated_errors(scored, without, found.score.calibration).sum()
    assert found.topics["partial_r2"][0] == approx(1 - errors.sum() / rest, abs=1e-7)

    array = pytest.importorskip("dask.array", reason="partitions need Dask")
    parts = array.from_array(counts, (1 + len(counts) // (2 + 3 * seed), -1))
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        score = poor_fit.predictive_score(model, parts, **keywords)
    assert [score.r2, score.gain] == approx([found.score.r2, found.score.gain], abs=1e-9)


COUNTS, THETA, PHI = formulas.random_arrays(n_documents=1000, n_terms=100, n_topics=4)
WITH_SPAM = np.vstack([COUNTS, 5000 * np.eye(1, 100, dtype=int)])


def test_spam_among_the_test_documents_hardly_moves_the_gain():
    model = tmr2.Fit(COUNTS[:1], THETA[:1], PHI)
    clean, spoilt = (tmr2.predictive_score(model, counts) for counts in (COUNTS, WITH_SPAM))
    assert spoilt.gain == approx(clean.gain, rel=0.05)
    assert not noted.has(clean, "capped-documents")
    # In-sample R² is the paper's, and has no cap.
    theta = np.vstack([THETA, THETA[:1]])
    assert poor_fit.score(tmr2.Fit(WITH_SPAM, theta, PHI)) == approx(
        formulas.r2(WITH_SPAM, theta @ PHI)
    )


@pytest.mark.parametrize(
    "folds", [3, [(np.arange(500, 1001), np.arange(500))]], ids=["all", "half"]
)
def test_the_verdict_names_spam_that_was_trained_on(folds, tmp_path):
    names = [*map(str, range(1000)), "<b>" + "spam " * 40]
    clusters = tmr2.Fit.from_clusters(pd.DataFrame(WITH_SPAM, names), [*THETA.argmax(axis=1), 0])
    verdict = tmr2.evaluate(clusters, folds=folds)
    [line] = [line for line in verdict.summary().splitlines() if "spam" in line]
    assert line.startswith("One document has far larger counts than the others")
    assert "“<b>spam" in line
    assert "spam " * 20 not in line
    assert "<b>" not in verdict._repr_html_()
    clean = tmr2.evaluate(tmr2.Fit.from_clusters(COUNTS, THETA.argmax(axis=1)), folds=3)
    assert "spam" not in clean.summary()
