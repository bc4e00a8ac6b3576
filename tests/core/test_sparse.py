"""Θ and Φ that are sparse, or a constant plus a sparse matrix, against the dense formulas."""

import itertools
import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import formulas
import noted
import poor_fit
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._diagnostics.predictions import explain
from tmr2._fit import batch
from tmr2._fit.batch import Gathered
from tmr2._fit.fit import as_batch, topics_of
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.likelihood import LogLikelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.term_folds import TermFolds
from tmr2._models.inference import MeanField
from tmr2._models.registry import resolve
from tmr2._models.source import batches


def tallies(n_topics, n_documents=90, n_terms=2000, seed=0):
    """Counts, and the tokens by document and topic and by topic and term, as sampling leaves them.

    A few terms are in every topic, and a few documents have most topics.
    """
    rng = np.random.default_rng([seed, n_topics])
    counts = np.zeros((n_documents, n_terms))
    by_document, by_term = np.zeros((n_documents, n_topics)), np.zeros((n_topics, n_terms))
    for row in range(1, n_documents):
        n_used = [1, 1, 2, 5, n_topics][row % 5]
        topics = rng.choice(rng.permutation(n_topics)[:n_used], 30 + 3 * n_used)
        terms = (topics * 11 + rng.zipf(1.6, len(topics))) % n_terms
        terms = np.where(rng.random(len(terms)) < 0.1, rng.zipf(1.3, len(terms)) % 40, terms)
        np.add.at(counts[row], terms, 1)
        np.add.at(by_document[row], topics, 1)
        np.add.at(by_term, (topics, terms), 1)
    return counts, by_document, by_term


def model(kind, n_topics, **sizes):
    counts, theta, phi = tallies(n_topics, **sizes)
    if kind == "clusters":
        theta = np.eye(n_topics)[theta.argmax(axis=1)] * theta.any(axis=1, keepdims=True)
        phi = theta.T @ counts
    elif kind != "mixed":
        theta += np.linspace(0.05, 0.2, n_topics) if kind == "learnt" else 0.1
        phi += 0.001
    return counts, formulas.rows_to_one(theta), formulas.rows_to_one(phi)


def as_given(arrays, forms):
    counts, *weights = arrays
    pairs = zip(weights, forms, strict=True)
    return tmr2.Fit(counts, *(sparse.csr_array(w) if form == "s" else w for w, form in pairs))


# The last of each tells whether Θ and Φ are given sparse or dense.
CASES = [
    *itertools.product(["clusters", "mixed"], [9, 130], ["ss", "sd", "ds"]),
    *itertools.product(["clusters", "mixed", "gibbs", "learnt"], [130], ["dd"]),
    ("clusters", 203, "ss"),
    ("gibbs", 203, "dd"),
]


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
@pytest.mark.parametrize(("kind", "n_topics", "forms"), CASES)
def test_kernels(kind, n_topics, forms, instruction_set):
    counts, theta, phi = arrays = model(kind, n_topics)
    fit, run = as_given(arrays, forms), Run(2, instruction_set=instruction_set)
    score, table, *_ = residuals_of(as_batch(fit, run), run)
    assert score == approx(formulas.r2(counts, theta @ phi), abs=1e-12)
    errors = formulas.squared_errors(counts, theta @ phi)
    assert table.residual == approx(errors.sum(axis=1), abs=1e-9)
    likelihood = LogLikelihood().measure(as_batch(fit, run).cut(), run).log_likelihood
    assert likelihood == approx(formulas.log_likelihood(counts, theta @ phi), rel=1e-11)


def test_the_path_is_chosen_by_the_data():
    phi = model("gibbs", 130)[2]
    noisy = phi * np.random.default_rng(0).uniform(0.999, 1.001, phi.shape)
    found = [_core.Topics(p, Run(2)).has_lists() for p in (phi, phi.astype(np.float32), noisy)]
    assert found == [True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "n_topics", "forms"), CASES)
def test_diagnose(kind, n_topics, forms):
    counts, theta, phi = arrays = model(kind, n_topics)
    found, lengths = tmr2.diagnose(as_given(arrays, forms)), counts.sum(axis=1)
    errors = formulas.squared_errors(counts, theta @ phi)
    assert found.terms["residual"].to_numpy() == approx(errors.sum(axis=0), abs=1e-9)
    topics, is_live = found.topics, phi.any(axis=1)
    assert topics["partial_r2"].to_numpy() == approx(
        formulas.partial_r2(counts, theta, phi), abs=1e-11
    )
    assert topics["prevalence"].to_numpy() == approx(lengths @ theta / lengths.sum())
    top = [np.argsort(-row, kind="stable")[: min(10, np.count_nonzero(row))] for row in phi]
    assert topics["top_terms"].tolist() == [terms.tolist() for terms in top]
    totals = phi.sum(axis=0)
    own = [(row[t] / totals[t]).mean() for row, t in zip(phi, top, strict=True) if len(t)]
    assert topics["exclusivity"].to_numpy()[is_live] == approx(own)
    similarity = formulas.cosines(phi[is_live], counts).max(axis=1)
    assert topics["similarity"].to_numpy()[is_live] == approx(similarity)
    assert found.documents["top_topic"][1:].tolist() == theta.argmax(axis=1)[1:].tolist()
    excess = counts - lengths[:, None] * (theta @ phi)
    for row, terms in enumerate(found.documents["excess_terms"]):
        assert excess[row, terms] == approx(np.sort(excess[row])[::-1][: len(terms)])


@pytest.mark.parametrize("n_topics", [9, 70])
def test_new_documents(n_topics):
    arrays = model("mixed", n_topics, n_terms=800)
    fit, phi = as_given(arrays, "ss"), arrays[2]
    unseen = tallies(n_topics, 20, 800, seed=1)[0]
    alpha, folds = formulas.prior(phi), np.arange(800) % 3
    inferred = formulas.infer(unseen, phi, alpha) @ phi
    assert tmr2.score(fit, unseen) == approx(formulas.r2(unseen, inferred), abs=1e-8)
    predicted = formulas.predict(unseen, phi, folds)
    found = tmr2.diagnose(fit, unseen, predictive=True, term_folds=folds)
    assert found.score == approx(formulas.predictive_r2(unseen, predicted), abs=1e-8)
    errors = formulas.calibrated_errors(unseen, predicted).sum(axis=0)
    assert found.terms["residual"].to_numpy() == approx(errors, abs=1e-5)
    dense = tmr2.heldout_score(as_given(arrays, "dd"), unseen)
    assert tmr2.heldout_score(fit, unseen) == approx(dense, abs=1e-10)


@pytest.mark.parametrize(("kind", "forms"), [("clusters", "ss"), ("mixed", "ss"), ("gibbs", "dd")])
def test_the_number_of_threads_changes_no_bit(kind, forms):
    counts, theta, phi = model(kind, 130)
    fit = as_given((np.tile(counts, (100, 1)), np.tile(theta, (100, 1)), phi), forms)
    first, *others = (tmr2.diagnose(fit, threads=threads) for threads in (1, 2, 7))
    for other in others:
        assert other.score.to_dict() == first.score.to_dict()
        assert other.likelihood.to_dict() == first.likelihood.to_dict()
        for name in ("topics", "documents", "terms"):
            assert getattr(other, name).equals(getattr(first, name))


@pytest.mark.slow
def test_no_function_makes_phi_dense():
    n_topics, n_terms = 400, 50_000
    rng = np.random.default_rng(0)
    entries = np.arange(16_400) // 20, rng.zipf(1.2, 16_400) % n_terms
    counts = sparse.csr_array((np.ones(16_400), entries), shape=(820, n_terms))
    seen, unseen = counts[:800], counts[800:]

    def train(k, documents, seed):
        return tmr2.Fit.from_clusters(documents, (np.arange(documents.shape[0]) + seed) % k)

    tracemalloc.start()
    try:
        fit = pickle.loads(pickle.dumps(train(n_topics, seen, 0)))
        for call in (poor_fit.score, poor_fit.diagnose, tmr2.extract):
            call(fit), call(fit, unseen, drop_empty=True)
        tmr2.likelihood(fit)
        with noted.warns("zero-probability", "poor-fit"):
            tmr2.likelihood(fit, unseen, drop_empty=True)
        for call in (poor_fit.predictive_score, poor_fit.heldout_score):
            call(fit, unseen)
        poor_fit.diagnose(fit, unseen, predictive=True)
        poor_fit.compare({"a": fit, "b": train(300, seen, 0)}, unseen, predictive=True)
        with noted.warns("no-value-predicts"):
            tmr2.sweep(train, counts, [n_topics], restarts=2)
        assert tracemalloc.get_traced_memory()[1] < 8 * n_topics * n_terms / 2
    finally:
        tracemalloc.stop()


def test_theta_and_phi_are_given_dense_and_may_then_be_changed():
    counts, theta, phi = arrays = model("clusters", 9)
    fit = as_given(arrays, "ss")
    assert type(fit.theta) is type(fit.phi) is np.ndarray
    assert np.array_equal(fit.theta, theta)
    assert np.array_equal(fit.phi, phi)
    fit.phi[:] = smooth = formulas.rows_to_one(phi + 1e-4)
    for kept in (fit, pickle.loads(pickle.dumps(fit))):
        assert tmr2.score(kept) == approx(formulas.r2(counts, theta @ smooth), abs=1e-12)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.csc_array])
def test_repeated_and_unsorted_entries_add_up_in_a_copy(form):
    counts, theta, phi = model("mixed", 30)
    half = sparse.csr_array(phi[:, ::-1] / 2)
    entries = np.repeat(half.data, 2), np.repeat(1999 - half.indices, 2), 2 * half.indptr
    given = form(sparse.csr_array(entries, shape=phi.shape))
    before = pickle.dumps(given)
    fit = tmr2.Fit(counts, form(theta), given)
    assert pickle.dumps(given) == before
    given.data[:] = 0
    assert tmr2.score(fit) == approx(formulas.r2(counts, theta @ phi), abs=1e-12)


@pytest.mark.parametrize("normalize", ["rows", "factors"])
def test_sparse_tables_are_aligned_and_normalised(normalize):
    counts, theta, phi = tallies(30)
    terms = [f"t{at}" for at in range(2000)]
    table = pd.DataFrame(phi, columns=terms).iloc[:, ::-1].astype(pd.SparseDtype(float, 0))
    fit = tmr2.Fit(counts, sparse.csr_array(theta), table, vocabulary=terms, normalize=normalize)
    dense = tmr2.Fit(counts, theta, phi, normalize=normalize)
    assert tmr2.score(fit) == approx(tmr2.score(dense), abs=1e-12)


@pytest.mark.parametrize("call", [tmr2.score, tmr2.likelihood, tmr2.diagnose])
@pytest.mark.parametrize("fault", [np.nan, -0.5, np.inf, 0.5, "dead"])
@pytest.mark.parametrize("at", [1, 2])
def test_a_fault_is_named_as_in_a_dense_array(at, fault, call):
    arrays = model("mixed", 130)
    if fault == "dead":
        arrays[2][arrays[1][at].argmax()] = 0
    else:
        arrays[at][7, 100] += fault
    messages = []
    for forms in ("dd", "ss"):
        with pytest.raises(tmr2.InputError, match=r"(theta|phi), row") as caught:
            call(as_given(arrays, forms))
        messages.append(re.sub(r"sums to (1\.5|1\.4999)\d*", "", str(caught.value)))
    assert messages[0] == messages[1]


# Nine topics take the general inference and the Gram matrix. With 130, a clustering takes the lists
# and the entries of Φ, and a smoothed Φ the lists and the Gram matrix.
@pytest.mark.parametrize("alpha", [0.1, 0.001])
@pytest.mark.parametrize(("kind", "n_topics"), [("clusters", 9), ("clusters", 130), ("gibbs", 130)])
def test_predictions_by_document_topic_and_term(kind, n_topics, alpha):
    counts, theta, phi = model(kind, n_topics, n_documents=300, n_terms=600)
    unseen, folds = tallies(n_topics, 37, 600, seed=1)[0], np.arange(600) % 3
    fit = tmr2.Fit(counts, sparse.csr_array(theta), sparse.csr_array(phi), alpha=alpha)
    predicted = formulas.predict(unseen, phi, folds)
    errors = formulas.three_errors(unseen, predicted)
    weight = formulas.best_weight(errors)
    residuals = formulas.blended(errors, weight)
    without = [formulas.predict(unseen, phi, folds, [k]) for k in range(4)]
    sums = [formulas.blended(formulas.three_errors(unseen, p), weight).sum() for p in without]
    blend = weight * predicted + (1 - weight) * formulas.frequencies(unseen)
    excess = (unseen - unseen.sum(axis=1, keepdims=True) * blend)[1:]

    for instruction_set in _core.instruction_sets():
        run, metric = Run(2, instruction_set=instruction_set), Predictive(TermFolds(folds))
        documents = Gathered.of(batches(resolve(fit, {}).unseen(), unseen, run), run)
        prediction = metric.predict(
            documents, Baseline.of_unseen(documents.counts, run), run, by_term=True
        )
        found = metric.residuals(prediction, run)
        by_term, excess_terms = explain(documents, prediction, weight, run)
        assert found.documents.residual == approx(residuals.sum(axis=1), rel=1e-7)
        assert found.partial_r2[:4] == approx(1 - residuals.sum() / np.array(sums), abs=1e-8)
        assert by_term.residuals == approx(residuals.sum(axis=0), rel=1e-6, abs=1e-7)
        assert excess[range(36), excess_terms[1:, 0]] == approx(excess.max(axis=1))
        inferred = MeanField.on(topics_of(fit))(Chunk(documents.counts, range(37)), run)
        assert inferred == approx(formulas.infer(unseen, phi, topics_of(fit).prior), abs=1e-8)


@pytest.mark.slow
def test_an_evaluation_of_many_clusters_has_the_same_bits_in_any_threads_and_batches(monkeypatch):
    fit = as_given(model("clusters", 130, n_documents=900, n_terms=600), "ss")
    first, second = (tmr2.evaluate(fit, folds=2, threads=threads) for threads in (1, 3))
    assert first.score.to_dict() == second.score.to_dict()
    assert first.terms.equals(second.terms)
    labels = np.arange(900) % 5
    whole = tmr2.evaluate(fit, folds=2, labels=labels)
    monkeypatch.setattr(batch, "_MOST_SHARES", 130 * 50)
    cut = tmr2.evaluate(fit, folds=2, labels=labels)
    assert cut.label_agreement == whole.label_agreement
    assert cut.likelihood.null_log_likelihood == approx(whole.likelihood.null_log_likelihood)
    assert cut.likelihood.notes == whole.likelihood.notes
