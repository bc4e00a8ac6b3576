"""Every fast path against the dense formulas, on every instruction set that runs here."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import sparse

import formulas
import noted
import poor_fit
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._fit.batch import Gathered
from tmr2._fit.fit import as_batch
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.likelihood import LogLikelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.term_folds import TermFolds
from tmr2._tables.rows import Rows

TOPICS = [1, 2, 3, 5, 7, 8, 9, 16, 17, 31, 33, 47, 50, 63, 64, 65, 81, 100, 129]


RUNS = [Run(threads=2, instruction_set=name) for name in _core.instruction_sets()]


@pytest.fixture(params=RUNS, ids=lambda run: run.instruction_set)
def run(request):
    return request.param.part()


def case(n_topics, seed):
    rng = np.random.default_rng([n_topics, seed])
    sizes = rng.integers(5, 80), rng.integers(10, 700)
    counts, theta, phi = formulas.random_arrays(rng, *sizes, n_topics, rng.choice([3, 30, 400]))
    counts[0, 0] += 2
    counts[1] = 0
    phi = formulas.rows_to_one(phi + 1e-9)
    if seed == 1:
        theta, phi = theta.astype(np.float32), np.asfortranarray(phi, np.float32)
    return sparse.csr_array(counts), theta, phi


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_topics", TOPICS)
def test_sums_of_squares(run, n_topics, seed):
    counts, theta, phi = case(n_topics, seed)
    predicted = formulas.probabilities(theta, phi)
    score, table, partial, *_ = residuals_of(as_batch(tmr2.Fit(counts, theta, phi), run), run)
    assert score == approx(formulas.r2(counts, predicted), abs=1e-12)
    assert score.baseline == approx(formulas.baseline(counts), abs=1e-12)
    assert score.ceiling == approx(formulas.ceiling(counts), abs=1e-12, nan_ok=True)
    assert score.standard_error == approx(formulas.standard_error(counts, predicted), abs=1e-11)
    assert table.residual == approx(
        formulas.squared_errors(counts, predicted).sum(axis=1), abs=1e-9
    )
    assert partial == approx(formulas.partial_r2(counts, theta, phi), abs=1e-11)


def test_the_table_of_documents(run):
    counts, theta, phi = formulas.random_arrays(length=70)
    counts[:2] = 0
    counts[1, 5] = 1
    score, table, *_ = residuals_of(as_batch(tmr2.Fit(counts.astype(float), theta, phi), run), run)
    without_topics = formulas.squared_errors(counts, formulas.frequencies(counts))
    assert table.length.tolist() == counts.sum(axis=1).tolist()
    assert table.spread == approx(formulas.squared_spread(counts).sum(axis=1), rel=1e-12)
    assert table.baseline == approx(without_topics.sum(axis=1), rel=1e-12)
    assert table.noise == approx(formulas.noise(counts), rel=1e-12)
    assert 1 - table.noise.sum() / table.spread.sum() == approx(score.ceiling, abs=1e-12)


def test_a_batch_may_have_sparse_theta_and_phi(run):
    counts, theta, phi = formulas.random_arrays()
    (dense,) = as_batch(tmr2.Fit(counts, theta, phi), run).cut()
    topics = dataclasses.replace(dense.topics, phi=sparse.csr_array(phi))
    batch = dataclasses.replace(dense, theta=sparse.csr_array(theta), topics=topics)
    for metric in (RSquared, LogLikelihood):
        assert metric().measure([batch], run).to_dict() == metric().measure([dense], run).to_dict()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("n_topics", TOPICS)
def test_likelihood(run, n_topics, seed):
    counts, theta, phi = case(n_topics, seed)
    batches = as_batch(tmr2.Fit(counts, theta, phi), run).cut()
    found = LogLikelihood().measure(batches, run)
    predicted = formulas.probabilities(theta, phi)
    null = formulas.log_likelihood(counts, formulas.frequencies(counts))
    assert found.log_likelihood == approx(formulas.log_likelihood(counts, predicted), rel=1e-11)
    assert found.null_log_likelihood == approx(null, rel=1e-11)
    mean_log = (counts.toarray() * np.log(predicted)).sum() / counts.sum()
    assert found.perplexity == approx(np.exp(-mean_log), rel=1e-11)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-4)])
@pytest.mark.parametrize("n_topics", TOPICS)
def test_inference(n_topics, dtype, tolerance):
    counts, _, phi = case(n_topics, 0)
    alpha, epsilon = np.linspace(0.01, 0.3, n_topics), float(np.finfo(dtype).eps)
    expected = formulas.infer(counts, phi, alpha, 20, 0.0, epsilon)
    for run in RUNS:
        inference = _core.Inference(phi.astype(dtype), alpha.tolist(), (20, 0.0, epsilon), run)
        theta = inference.infer(Rows.of(counts), run)
        assert_allclose(theta, expected, rtol=0, atol=tolerance, err_msg=run.instruction_set)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_topics", TOPICS)
def test_prediction(n_topics, seed):
    counts, theta, phi = case(n_topics, seed)
    rng = np.random.default_rng([seed, n_topics])
    alpha, folds = rng.uniform(0.01, 1, n_topics), rng.integers(2 + 3 * seed, size=phi.shape[1])
    fit = tmr2.Fit(counts, theta, phi, alpha=alpha)
    predicted = formulas.predict(counts, phi, folds)
    residuals, spreads = formulas.predictive_parts(counts, predicted)
    for run in map(Run.part, RUNS):
        gathered = Gathered.of(as_batch(fit, run).cut(), run)
        metric, baseline = Predictive(TermFolds(folds)), Baseline.of_unseen(gathered.counts, run)
        score, table, *_ = metric.residuals(metric.predict(gathered, baseline, run), run)
        assert score == approx(1 - residuals.sum() / spreads.sum(), abs=1e-8), run
        assert table.residual == approx(residuals, rel=1e-6), run
        assert table.spread == approx(spreads, rel=1e-10), run


@pytest.mark.parametrize("seed", range(12))
def test_inference_with_many_topics_a_small_alpha_and_few_words(run, seed):
    rng = np.random.default_rng(seed)
    n_topics, length = rng.choice([60, 400, 900]), rng.choice([1, 2, 4, 9])
    common = formulas.rows_to_one([1 / np.arange(1, 201)])
    phi = 0.5 * common + 0.5 * rng.dirichlet([0.02] * 200, n_topics)
    counts = sparse.csr_array(rng.multinomial(length, phi[:15]))
    alpha = np.full(n_topics, rng.choice([0.1, 1, 5]) / n_topics)
    inference = _core.Inference(phi, alpha.tolist(), (100, 1e-3, 1e-100), run)
    assert inference.infer(Rows.of(counts), run) == approx(
        formulas.infer(counts, phi, alpha), abs=1e-8
    )


@pytest.mark.parametrize("n_topics", [7, 90])
def test_input_large_enough_for_many_tasks_and_blocks(n_topics):
    counts, theta, phi = formulas.random_arrays(0, 9000, 1500, n_topics, 400)
    fit, expected = tmr2.Fit(counts, theta, phi), formulas.r2(counts, theta @ phi)
    residuals = formulas.squared_errors(counts, theta @ phi).sum(axis=1)
    for run in map(Run.part, RUNS):
        score, table, *_ = residuals_of(as_batch(fit, run), run)
        assert score == approx(expected, abs=1e-12), run
        assert table.residual == approx(residuals), run


def test_nih_model_has_its_published_values(nih, nih_expected):
    score = tmr2.score(nih)
    assert score == approx(0.3723716689850266, abs=1e-12)
    for name in ("ss_resid", "ss_total", "baseline", "ceiling"):
        assert getattr(score, name) == approx(nih_expected[name], rel=1e-12, abs=1e-12)
    found = tmr2.likelihood(nih)
    for name in ("log_likelihood", "null_log_likelihood", "mcfadden_r2"):
        assert getattr(found, name) == approx(nih_expected[name], rel=1e-10)


def test_huge_sparse_matrix_needs_no_dense_one():
    n = 70_000
    counts = sparse.coo_array(([2, 2], ([0, n - 1], [0, n - 1])), shape=(n, n))
    score = poor_fit.score(tmr2.Fit(counts, np.ones((n, 1)), np.full((1, n), 1 / n)))
    assert score.ss_resid == approx(8 - 8 / n, rel=1e-12)
    assert score.ss_total == approx(8 - 8 / n, rel=1e-12)
    assert (
        len(poor_fit.diagnose(tmr2.Fit(counts, np.ones((n, 1)), np.full((1, n), 1 / n))).terms) == n
    )


def test_vanishing_probabilities_count_in_the_likelihood():
    fit = tmr2.Fit([[3, 1], [2, 0]], [[1.0], [1.0]], [[1.0, 1e-320]])
    with noted.warns("poor-fit", finding="negative"):  # as score does
        found = tmr2.likelihood(fit)
    assert found.log_likelihood == approx(np.log(4) + np.log(1e-320), rel=1e-14)
