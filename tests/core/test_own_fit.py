"""tmr2's own fit: its steps against dense statements, and the whole on known topics."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import formulas
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._fit import own_fit
from tmr2._tables.arrays import as_sparse_rows
from tmr2._tables.rows import Rows, csr_of

RUN = Run(2)
TRUTH = tmr2.simulate(n_documents=1500, n_terms=800, n_topics=20, length=50, alpha=0.03, seed=0)


def started(counts, theta, width=8):
    counts, theta = (sparse.csr_array(each, dtype=float) for each in (counts, theta))
    return _core.Fitting(Rows.of(counts), as_sparse_rows(theta), width, RUN)


def tokens_of(fitting, n_topics):
    by_document, by_term = fitting.by_document(RUN), fitting.by_term(RUN)
    return csr_of(by_document, n_topics).toarray(), csr_of(by_term, n_topics).toarray().T


def fitted(counts, n_topics, run=RUN, start=None, seed=0):
    terms = tuple(f"{term:05}" for term in range(counts.shape[1]))
    return own_fit.fit_topics(sparse.csr_array(counts), terms, n_topics, seed, run, start)


def matched(phi, truth):
    """The cosine of each true topic with its own partner among the fitted ones."""
    ours, theirs = (each - TRUTH.phi.mean(axis=0) for each in (phi, truth))
    cosines = theirs @ ours.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (theirs, ours)))
    return cosines[linear_sum_assignment(cosines, maximize=True)]


@pytest.mark.parametrize("seed", range(9))
def test_sweeps_equal_the_dense_statement(seed):
    """Among these are empty documents, unused terms, fractions and several tasks."""
    n_topics, length = [1, 3, 8, 13][seed % 4], [2, 9, 120][seed % 3]
    counts, _, _ = formulas.random_arrays(seed, 200, 150, length=length)
    counts = counts * (0.7 if seed % 2 else 1)
    counts[::31] = 0
    theta = np.random.default_rng(seed).dirichlet(np.ones(n_topics), len(counts))
    fitting = started(counts, theta, 8 if n_topics <= 8 else 16)
    tokens = counts[:, :, None] * theta[:, None, :]
    for _ in range(4):
        fitting.sweep(False, RUN)
        tokens = formulas.cvb0_sweep(counts, tokens)
    by_document, by_term = tokens_of(fitting, n_topics)
    assert by_document == approx(tokens.sum(axis=1), rel=1e-3, abs=1e-4)
    is_kept = by_term > 0
    assert by_term[is_kept] == approx(tokens.sum(axis=0).T[is_kept], rel=1e-3)
    assert tokens.sum(axis=0).T[~is_kept].max(initial=0) < 0.0201


@pytest.mark.parametrize("seed", range(6))
def test_the_cheapest_pair_is_merged(seed):
    counts, _, _ = formulas.random_arrays(seed, 80, 30, length=200)
    theta = np.random.default_rng(seed).dirichlet(np.full(7, 0.5), len(counts))
    fitting = started(counts, theta)
    by_document, by_term = tokens_of(fitting, 7)
    i, j = np.unravel_index(formulas.merge_costs(by_document, by_term).argmin(), (7, 7))
    fitting.merge(6, RUN)
    by_document[:, i] += by_document[:, j]
    assert tokens_of(fitting, 6)[0] == approx(np.delete(by_document, j, axis=1), rel=1e-4)


def test_a_split_follows_the_first_principal_component():
    truth = tmr2.simulate(n_documents=200, n_terms=100, n_topics=2, length=30, alpha=0.2, seed=0)
    counts = truth.counts.toarray()
    fitting = started(counts, np.ones((200, 1)))
    fitting.split(0, RUN)
    vectors = np.sqrt(counts) * np.log(201 / np.maximum((counts > 0).sum(axis=0), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    sides = np.linalg.svd(vectors - vectors.mean(axis=0))[0][:, 0] > 0
    assert len(set(tokens_of(fitting, 2)[0].argmax(axis=1) == sides)) == 1


def test_a_document_takes_up_a_topic_that_it_lacked():
    counts, theta = np.kron(np.eye(2), np.full((10, 5), 3)), np.repeat(np.eye(2), 10, axis=0)
    theta[0] = 0, 1
    for admits, expected in ((False, 0), (True, 15)):
        fitting = started(counts, theta)
        for _ in range(10):
            fitting.sweep(admits, RUN)
        assert tokens_of(fitting, 2)[0][0, 0] == approx(expected, abs=0.1)


@pytest.mark.parametrize("size", [None, 1, 7, 50])
def test_the_true_topics_are_found_from_any_start(size):
    start = size and sparse.csr_array(np.eye(size)[np.arange(1500) % size])
    found = fitted(TRUTH.counts, 20, start=start)
    assert matched(found.phi(), TRUTH.phi).min() > 0.9
    assert found.by_document.sum(axis=1) == approx(TRUTH.counts.sum(axis=1), rel=1e-4)


def test_many_small_topics_of_short_texts_are_found():
    """Each term is in 15 topics, which are more than a document can use at a time."""
    rng = np.random.default_rng(0)
    words, labels = rng.integers(800, size=(400, 30)), rng.integers(400, size=16_000)
    terms = words[labels[:, None], rng.integers(30, size=(16_000, 8))].ravel()
    counts = sparse.csr_array((np.ones(len(terms)), (np.arange(len(terms)) // 8, terms)))
    assert adjusted_rand_score(labels, fitted(counts, 400).by_document.argmax(axis=1)) > 0.7


def test_long_documents_keep_more_topics():
    truth = tmr2.simulate(n_documents=100, n_terms=800, n_topics=14, length=600, alpha=1, seed=0)
    assert np.diff(fitted(truth.counts, 14).by_document.indptr).max() > 8


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
def test_the_same_bits_on_any_threads_and_instruction_set(instruction_set):
    expected = fitted(TRUTH.counts, 30, Run(1))
    found = fitted(TRUTH.counts, 30, Run(3, instruction_set=instruction_set))
    for ours, theirs in zip(found, expected, strict=True):
        assert np.array_equal(ours.toarray(), theirs.toarray())
    assert (fitted(TRUTH.counts, 30, seed=1).by_term != expected.by_term).nnz


def test_empty_documents_and_unused_terms_change_nothing():
    counts = TRUTH.counts[:200].toarray()
    padded = np.insert(np.insert(counts, [0, 50, 200], 0, axis=0), [3, 800], 0, axis=1)
    found = fitted(padded, 5).by_term.toarray()
    assert np.array_equal(np.delete(found, [3, 801], axis=1), fitted(counts, 5).by_term.toarray())


@pytest.mark.parametrize(
    "counts",
    [np.zeros((3, 4)), np.ones((1, 1)), np.eye(3), np.full((4, 3), 2.0**53), np.eye(5) * 1e-300],
)
@pytest.mark.parametrize("n_topics", [1, 2, 40])
def test_odd_counts_give_sound_topics(counts, n_topics):
    found = fitted(counts, n_topics)
    assert found.phi().sum(axis=1) == approx(found.is_live.astype(float))
    assert found.is_live.any() == counts.any()


def test_many_topics_are_fitted_without_splits(monkeypatch):
    monkeypatch.setattr(own_fit, "_MOST_TO_SPLIT", 10)
    assert np.median(matched(fitted(TRUTH.counts, 20).phi(), TRUTH.phi)) > 0.9


def test_too_many_topics_are_refused():
    with pytest.raises(tmr2.InputError, match="takes 1 to 65000 topics"):
        fitted(np.eye(3), 70_000)
